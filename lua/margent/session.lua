-- The session that a chat shows: opens it, keeps its events in order, and reopens it in a new server.

---@class margent.Session
---@field server margent.Server
---@field id? string
---@field status? margent.Status
---@field on_open fun(opened: margent.Opened)
---@field on_event fun(event: margent.SessionEvent)
---@field private live boolean The running server has this session open.
---@field private seq integer
---@field private opening? table Identifies the latest attempt to open a session.
---@field private held margent.SessionEvent[]
---@field private waiting fun(err: margent.RequestError?)[]
local Session = {}
Session.__index = Session

---@param server margent.Server
---@return margent.Session
function Session.new(server)
  local self = setmetatable({ server = server, live = false, seq = 0, held = {}, waiting = {} }, Session)
  server.on_event = function(event)
    self:receive(event)
  end
  return self
end

---@return boolean
function Session:is_ready()
  return self.live and not self.opening
end

---@return boolean
function Session:is_running()
  return self.status ~= nil and self.status.activity ~= nil
end

---Notes that the server is gone. The next request reopens the session.
function Session:disconnect()
  self.live = false
  if self.status then
    self.status.activity = nil
  end
end

---@param done fun(err: margent.RequestError?)
function Session:create(done)
  self:open("agent/newSession", {}, done)
end

---@param id? string The newest session by default.
---@param done fun(err: margent.RequestError?)
function Session:resume(id, done)
  self:open("agent/resumeSession", { sessionId = id }, done)
end

---Calls `done` once a session is open: the present one if it can be, else a new one.
---@param done fun(err: margent.RequestError?)
function Session:when_ready(done)
  if self.opening then
    table.insert(self.waiting, done)
  elseif self.live then
    done()
  elseif self.id then
    self:resume(self.id, done)
  else
    self:create(done)
  end
end

---Sends a request about this session.
---@param method string
---@param params table
---@param reply margent.Reply
function Session:request(method, params, reply)
  self:when_ready(function(err)
    if err then
      return reply(err)
    end
    self.server:request(method, vim.tbl_extend("error", params, { sessionId = self.id }), reply)
  end)
end

---@private
---@param method string
---@param params table
---@param done fun(err: margent.RequestError?)
function Session:open(method, params, done)
  local attempt = {}
  self.opening = attempt
  table.insert(self.waiting, done)
  self.server:request(method, params, function(err, opened)
    if self.opening ~= attempt then
      return
    elseif err and err.code and not self.live and params.sessionId and params.sessionId == self.id then
      -- A session is stored with its first message, so a new server may not know this one.
      return self:create(function() end)
    end
    local held, waiting = self.held, self.waiting
    self.opening, self.held, self.waiting = nil, {}, {}
    if opened then
      self.id, self.seq, self.status, self.live = opened.sessionId, opened.seq, opened.status, true
      self.on_open(opened)
    end
    for _, event in ipairs(held) do
      self:receive(event)
    end
    for _, callback in ipairs(waiting) do
      callback(err)
    end
  end)
end

---@param event margent.SessionEvent
function Session:receive(event)
  if self.opening then
    table.insert(self.held, event)
  elseif event.sessionId == self.id and event.seq > self.seq then
    self.seq = event.seq
    if event.type == "status" then
      self.status = event.data
    end
    self.on_event(event)
  end
end

return Session
