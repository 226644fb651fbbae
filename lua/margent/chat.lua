-- A workspace's chat: joins its server and session to the transcript, the input and the questions.
local Announcer = require("margent.announcer")
local InlineEdit = require("margent.inline_edit")
local Input = require("margent.input")
local Questions = require("margent.questions")
local Server = require("margent.server")
local Session = require("margent.session")
local Transcript = require("margent.transcript")
local binary = require("margent.binary")
local cursor = require("margent.cursor")
local panel = require("margent.panel")
local status = require("margent.status")
local ui = require("margent.ui")

local api = vim.api

local RESTARTS = { limit = 3, within_ms = 60 * 1000 }

---@class margent.Chat
---@field server margent.Server
---@field session margent.Session
---@field transcript margent.Transcript
---@field input margent.Input
---@field questions margent.Questions
---@field inline margent.InlineEdit
---@field announcer margent.Announcer
---@field private earlier? integer What `agent/history` takes for the page above.
---@field private shown? string The session in the transcript.
---@field private crashes integer[] When the server died.
---@field private version_seen? string
local Chat = {}
Chat.__index = Chat

---@param root string
---@return margent.Chat
function Chat.new(root)
  local controls = require("margent.controls")
  local self = setmetatable({ server = Server.new(root), crashes = {} }, Chat)
  self.session = Session.new(self.server)
  self.transcript = Transcript.new(root, function(buf)
    controls.transcript(self, buf)
  end)
  self.input = Input.new(self.server, function(buf)
    controls.input(self, buf)
  end)
  self.questions = Questions.new(self.server, self.transcript)
  self.inline, self.announcer = InlineEdit.new(self), Announcer.new(self)
  self:listen()
  return self
end

---@package
function Chat:listen()
  self.session.on_open = function(opened)
    self:opened(opened)
  end
  self.session.on_event = function(event)
    self:handle(event)
  end
  self.questions.on_change = function()
    status.draw(self)
  end
  self.server.on_crash = function(cause)
    self:crashed(cause)
  end
  for event, react in pairs({ WinScrolled = self.scrolled, WinResized = self.resized }) do
    api.nvim_create_autocmd(event, {
      callback = function()
        react(self)
      end,
    })
  end
  api.nvim_create_autocmd("VimResized", {
    callback = function()
      panel.fit_width(self.transcript.view.buf)
    end,
  })
end

---@return boolean
function Chat:is_visible()
  return panel.window(self.transcript.view.buf) ~= nil or panel.window(self.input.buf) ~= nil
end

---Opens the panel without taking focus.
function Chat:show()
  local opened = panel.open(self.transcript.view:buffer(), self.input:buffer())
  status.draw(self)
  self.input:draw()
  if opened then
    self.transcript.view:scroll_to_end(opened)
    self.transcript.view:paint()
  end
end

---Opens the panel, with a session, and moves to the input.
function Chat:focus()
  self:show()
  api.nvim_set_current_win(assert(panel.window(self.input.buf)))
  self.session:when_ready(self:reporter())
  status.draw(self)
end

function Chat:hide()
  panel.close(self.transcript.view.buf, self.input.buf)
end

---@param level margent.Level
---@param message string
function Chat:say(level, message)
  self.transcript:notice({ level = level, message = message })
  status.draw(self)
  if not self:is_visible() then
    ui.notify(message, ui.LEVELS[level])
  end
end

---Gives a reply that shows a failure, and hands a success to `on_result`.
---@param on_result? fun(result: any)
---@return margent.Reply
function Chat:reporter(on_result)
  return function(err, result)
    if err and not err.reported then
      -- Requests that waited for one start-up share its failure.
      err.reported = true
      self:say("error", err.message)
    elseif not err and on_result then
      on_result(result)
    end
  end
end

---@param message margent.Message
function Chat:send(message)
  local pending = tostring(message)
  if not self.session:is_ready() then
    self.transcript:put(pending, "user", { text = message.text, attachments = {} })
  end
  for _, win in ipairs(ui.windows(self.transcript.view.buf)) do
    self.transcript.view:scroll_to_end(win)
  end
  local prompt = { text = message.text, attachments = message.attachments, cursor = cursor.take() }
  self.session:request("agent/prompt", prompt, function(err)
    self.transcript:remove(pending)
    if err then
      self.input:restore(message)
    end
    self:reporter()(err)
  end)
  status.draw(self)
end

function Chat:cancel()
  if self.session:is_ready() then
    self.session:request("agent/cancel", {}, self:reporter())
  end
end

---Takes the last queued message back into the input.
function Chat:unqueue()
  self.session:request(
    "agent/unqueue",
    {},
    self:reporter(function(result)
      if result.text then
        self.input:restore({ text = result.text, attachments = result.attachments or {} })
      end
    end)
  )
end

---@param settings { model: string?, mode: margent.Mode?, effort: margent.Effort? }
function Chat:configure(settings)
  self.session:request(
    "agent/configure",
    settings,
    self:reporter(function(new_status)
      self.session.status = new_status
      status.draw(self)
      if not self:is_visible() then
        ui.notify(("%s: %s"):format(next(settings)))
      end
    end)
  )
end

---Goes to a question: into its review, or to its answers in the transcript.
---@param entry? margent.OpenQuestion The oldest by default.
function Chat:answer(entry)
  local staged = self.questions.stage.current
  entry = entry or staged and self.questions:find(staged.question.id) or self.questions:next()
  if not entry then
    ui.notify("Nothing is waiting for an answer")
  elseif entry.review then
    self.questions.stage:show(entry.review)
  else
    self:show()
    self.questions:focus(entry, assert(panel.window(self.transcript.view.buf)))
  end
end

function Chat:load_earlier()
  local before, id = self.earlier, self.session.id
  if not before then
    return
  end
  self.earlier = nil
  self.session:request(
    "agent/history",
    { before = before },
    self:reporter(function(page)
      if id == self.session.id and not self.earlier then
        self.earlier = page.before
        self.transcript:set_earlier(page.before ~= nil)
        self.transcript:prepend(page.events)
      end
    end)
  )
end

---@private
function Chat:scrolled()
  for _, win in ipairs(ui.windows(self.transcript.view.buf)) do
    if vim.v.event[tostring(win)] then
      self.transcript.view:paint()
      if vim.fn.line("w0", win) == 1 then
        self:load_earlier()
      end
    end
  end
end

---@private
function Chat:resized()
  local win = panel.window(self.transcript.view.buf)
  if win and vim.fn.line(".", win) == vim.fn.line("$", win) then
    self.transcript.view:scroll_to_end(win)
  end
  self.transcript.view:paint()
  status.draw(self)
  self.questions.stage:draw()
end

---@private
---@param opened margent.Opened
function Chat:opened(opened)
  if self.shown and self.shown ~= opened.sessionId then
    -- The other session's last events will not be heard.
    self.inline:finish()
    self.announcer:end_turn("cancelled")
  end
  self.earlier, self.shown = opened.before, opened.sessionId
  self.transcript:clear()
  self.transcript:set_earlier(opened.before ~= nil)
  self.transcript:set_status(opened.status)
  for _, event in ipairs(opened.events) do
    self:handle(event)
  end
  self.questions:keep_only(opened.events)
  local mismatch = self.version_seen ~= self.server.version and binary.mismatch(self.server.version)
  self.version_seen = self.server.version
  if mismatch then
    self:say("warning", mismatch)
  end
  status.draw(self)
end

---@private
---@param event margent.SessionEvent
function Chat:handle(event)
  local type, data = event.type, event.data
  if type == "confirm_request" then
    self.questions:add(data)
    status.draw(self)
  elseif type == "confirm_resolved" then
    self.questions:resolve(data)
    status.draw(self)
  elseif type == "status" then
    self.transcript:set_status(data)
    status.draw(self)
  elseif type == "session_changed" then
    self.session:resume(data.sessionId, self:reporter())
  elseif type == "exit" then
    self:hide()
  else
    self.transcript:apply(event)
  end
  self.announcer:hear(event)
  if type == "final" and event.seq > 0 then
    self.inline:finish()
  end
end

---@private
---@param cause string
function Chat:crashed(cause)
  local now = vim.uv.now()
  self.crashes = vim.tbl_filter(function(time)
    return now - time < RESTARTS.within_ms
  end, self.crashes)
  table.insert(self.crashes, now)
  self.session:disconnect()
  self.inline:finish()
  self.announcer:end_turn("error")
  if #self.crashes > RESTARTS.limit then
    local message = "The server keeps stopping (%s). Send a message to try again. Its output is in %s"
    return self:say("error", message:format(cause, vim.lsp.log.get_filename()))
  end
  self.session:when_ready(self:reporter(function()
    self:say("warning", ("The server stopped (%s) and was restarted."):format(cause))
  end))
  self:say("warning", ("The server stopped (%s). Restarting…"):format(cause))
end

---Moves to a newly built server, unless that would end a turn.
function Chat:upgrade()
  if self.session:is_running() then
    return self:say("info", "The new server will be used the next time Neovim starts.")
  end
  self.server:stop()
  self.session:disconnect()
  if self:is_visible() then
    self.session:when_ready(self:reporter())
  end
end

return Chat
