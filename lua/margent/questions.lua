-- The open questions of a session, oldest first, and how they are answered.
local Review = require("margent.review")
local items = require("margent.transcript.items")
local keys = require("margent.keys")
local ui = require("margent.ui")

local api = vim.api

---@class margent.OpenQuestion
---@field question margent.Question
---@field review? margent.Review
---@field answered? boolean

---@class margent.Questions
---@field open margent.OpenQuestion[]
---@field private server margent.Server
---@field private transcript margent.Transcript
---@field private focused? margent.Item The question whose keys are live.
---@field private came_from? integer The window to go back to after an answer.
local Questions = {}
Questions.__index = Questions

---@param id string
---@return string
local function item_id(id)
  return "question:" .. id
end

---@param server margent.Server
---@param transcript margent.Transcript
---@return margent.Questions
function Questions.new(server, transcript)
  return setmetatable({ server = server, transcript = transcript, open = {} }, Questions)
end

---@param id string
---@return margent.OpenQuestion?
---@return integer? index
function Questions:find(id)
  for index, entry in ipairs(self.open) do
    if entry.question.id == id then
      return entry, index
    end
  end
end

---@param question margent.Question
function Questions:add(question)
  local entry = self:find(question.id)
  if not entry then
    entry = { question = question }
    table.insert(self.open, entry)
  end
  entry.question, entry.answered = question, nil
  if entry.review then
    entry.review:offer_again(question)
  elseif question.change then
    entry.review = Review.new(question, {
      server = self.server,
      on_change = function()
        self.transcript:put(item_id(question.id), "question", entry.question)
      end,
      on_refuse = function(reason)
        self:answer(entry, { decision = "deny", feedback = reason ~= "" and reason or nil })
      end,
    })
  end
  self.transcript:put(item_id(question.id), "question", question)
  self:map_keys()
end

---@param resolved margent.Resolved
function Questions:resolve(resolved)
  local entry, index = self:find(resolved.id)
  if not entry then
    return
  end
  table.remove(self.open, index)
  self.transcript:remove(item_id(resolved.id))
  local kept = entry.review and entry.review:close(resolved.decision == nil)
  if kept then
    self.transcript:notice({ level = "info", message = "Your edited proposal is kept in the buffer " .. kept })
  end
end

---Closes every question that a session does not offer as it is opened.
---@param events margent.SessionEvent[]
function Questions:keep_only(events)
  local offered = {}
  for _, event in ipairs(events) do
    offered[event.type == "confirm_request" and event.data.id] = true
  end
  for _, entry in ipairs(vim.list_slice(self.open)) do
    if not offered[entry.question.id] then
      self:resolve({ id = entry.question.id })
    end
  end
end

---@private
---@param entry margent.OpenQuestion
---@param answer { decision: margent.Decision, option: string?, feedback: string? }
function Questions:answer(entry, answer)
  local function send()
    entry.answered = true
    self.server:request(
      "agent/confirm",
      vim.tbl_extend("error", answer, { id = entry.question.id }),
      function(err)
        if err then
          entry.answered = nil
          local unsent = answer.feedback and "\nYou wrote: " .. answer.feedback or ""
          self.transcript:notice({ level = "error", message = err.message .. unsent })
        end
      end
    )
  end
  if entry.review and answer.decision ~= "deny" then
    entry.review:sync(send)
  else
    send()
  end
end

---@private
---@param item? margent.Item
function Questions:set_focused(item)
  if self.focused then
    self.focused.expanded = nil
    self.transcript.view:invalidate(self.focused)
  end
  self.focused = item
  if item then
    item.expanded = true
    self.transcript.view:invalidate(item)
  end
end

---@private
function Questions:step_away()
  self:set_focused(nil)
  if api.nvim_get_current_buf() == self.transcript.view.buf then
    self.transcript.view:scroll_to_end(api.nvim_get_current_win())
    if self.came_from and api.nvim_win_is_valid(self.came_from) then
      api.nvim_set_current_win(self.came_from)
    end
  end
  self.came_from = nil
end

---What `key` does at the cursor. Keys such as `w` and `n` also move through the transcript, so they answer
---only on the list of answers of a question that the user went to on purpose.
---@private
---@param key string
---@return function?
function Questions:choose(key)
  local item, line = self.transcript.view:item_at(vim.fn.line(".") - 1)
  local entry = item == self.focused and (item.chunks[line] or {}).answers and self:find(item.data.id)
  if not entry then
    return nil
  end
  if key == items.FEEDBACK.key then
    return function()
      self:step_away()
      vim.ui.input({ prompt = "Why not? " }, function(feedback)
        if feedback then
          self:answer(entry, { decision = "deny", feedback = feedback ~= "" and feedback or nil })
        end
      end)
    end
  end
  for _, option in ipairs(entry.question.options) do
    if option.key == key then
      return function()
        self:step_away()
        self:answer(entry, { decision = option.decision, option = option.option })
      end
    end
  end
end

---@param buf integer The transcript's buffer.
function Questions:attach(buf)
  api.nvim_create_autocmd({ "CursorMoved", "WinLeave" }, {
    buffer = buf,
    callback = function(event)
      local left = event.event == "WinLeave"
        or self.transcript.view:item_at(vim.fn.line(".") - 1) ~= self.focused
      if left then
        self:set_focused(nil)
      end
    end,
  })
  self:map_keys()
end

---@private
function Questions:map_keys()
  local buf = self.transcript.view.buf
  if not (buf and api.nvim_buf_is_loaded(buf)) then
    return
  end
  for _, entry in ipairs(self.open) do
    for _, option in ipairs({ items.FEEDBACK, unpack(entry.question.options) }) do
      keys.map_if(buf, "n", option.key, "Answer the question under the cursor", function()
        return self:choose(option.key)
      end)
    end
  end
end

---The oldest question that still waits for the user.
---@return margent.OpenQuestion?
function Questions:next()
  return vim.iter(self.open):find(function(entry)
    return not entry.answered
  end)
end

---Goes to a question's answers in the transcript's window, and makes their keys live.
---@param entry margent.OpenQuestion
---@param win integer
function Questions:focus(entry, win)
  local from = api.nvim_get_current_win()
  local item = assert(self.transcript:get(item_id(entry.question.id)))
  ui.stop_insert()
  api.nvim_set_current_win(win)
  self:set_focused(item)
  self.transcript.view:draw()
  self.transcript.view:scroll_to_end(win, item.row + item.height)
  self.came_from = from ~= win and from or nil
end

return Questions
