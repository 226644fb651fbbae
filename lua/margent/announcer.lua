-- Tells what happens in a chat to those who cannot see its panel: the user, and their autocommands.
local loop = require("margent.loop")
local ui = require("margent.ui")

---The questions of one reply arrive together, and share a notification.
local GATHER_MS = 50

---@class margent.Announcer
---@field status string What a status line shows.
---@field private chat margent.Chat
---@field private running? boolean
---@field private notify_soon function
local Announcer = {}
Announcer.__index = Announcer

---@param chat margent.Chat
---@return margent.Announcer
function Announcer.new(chat)
  local self = setmetatable({ chat = chat, status = "" }, Announcer)
  self.notify_soon = loop.coalesce(GATHER_MS, function()
    local entry, reviews = chat.questions:next(), chat.questions:reviews()
    if entry and not chat:is_visible() and not chat.questions.stage:is_current() then
      local what = #reviews > 1 and ("changes to %d files"):format(#reviews) or entry.question.summary
      ui.notify(":Margent review to answer: " .. what)
    end
  end)
  return self
end

---@private
---@param name string
---@param data table
function Announcer:fire(name, data)
  data.workspace, data.session = self.chat.server.root, self.chat.session.id
  -- In a turn of its own, so that a hook which fails or edits cannot disturb the event that caused it.
  loop.run(function()
    vim.api.nvim_exec_autocmds("User", { pattern = name, data = data, modeline = false })
  end)
end

---@param status string
function Announcer:set_status(status)
  if status ~= self.status then
    self.status = status
    self:fire("MargentStatus", { status = status })
    vim.cmd.redrawstatus({ bang = true })
  end
end

---Ends the turn that was being followed, if there is one.
---@param reason margent.FinalReason
function Announcer:end_turn(reason)
  if self.running then
    self.running = nil
    self:fire("MargentTurnEnd", { reason = reason })
  end
end

---@private
---@param question margent.Question
function Announcer:ask(question)
  local entry = assert(self.chat.questions:find(question.id))
  if not (question.inline and self.chat.inline:offer(entry)) then
    self.notify_soon()
  end
  local path = question.change and question.change.path
  self:fire(
    "MargentQuestion",
    { id = question.id, kind = question.kind, summary = question.summary, path = path }
  )
end

---@param event margent.SessionEvent One that the chat has taken in.
function Announcer:hear(event)
  local type, data, chat = event.type, event.data, self.chat
  if type == "confirm_request" then
    self:ask(data)
  elseif event.seq == 0 then
    return
  elseif type == "confirm_resolved" then
    self:fire("MargentAnswer", { id = data.id, decision = data.decision })
  elseif type == "status" and data.activity and not self.running then
    self.running = true
    self:fire("MargentTurnStart", {})
  elseif type == "final" then
    self:end_turn(data.reason)
  elseif type == "tool_result" then
    self:fire("MargentTool", { name = data.name, status = data.status, path = (data.location or {}).path })
  elseif (type == "error" or (type == "notice" and chat.inline.buf)) and not chat:is_visible() then
    ui.notify(data.message, ui.LEVELS[data.level or "error"])
  end
end

return Announcer
