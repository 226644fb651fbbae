-- One `margent lsp` process, started by the first request.
local Documents = require("margent.documents")
local binary = require("margent.binary")
local diagnostics = require("margent.language.diagnostics")
local edits = require("margent.edits")
local language_servers = require("margent.language.servers")
local loop = require("margent.loop")
local navigate = require("margent.language.navigate")

---@class margent.RequestError
---@field message string
---@field code? integer Absent when the server could not be reached.
---@field reported? boolean The user has been told.

---@alias margent.Reply fun(err: margent.RequestError?, result: any)

---@class margent.Request
---@field method string
---@field params table
---@field reply margent.Reply

---@class margent.Server
---@field root string
---@field version? string
---@field on_event fun(event: margent.SessionEvent)
---@field on_crash fun(cause: string) The process died after it had started well.
---@field private client_id? integer
---@field private client? vim.lsp.Client Set once the server is initialized.
---@field private documents? margent.Documents
---@field private unanswered margent.Request[]
local Server = {}
Server.__index = Server

local function ignore() end

---@param root string
---@return margent.Server
function Server.new(root)
  return setmetatable({ root = root, unanswered = {}, on_event = ignore, on_crash = ignore }, Server)
end

---@return boolean
function Server:is_starting()
  return self.client_id ~= nil and self.client == nil
end

---@param method string
---@param params table
---@param reply margent.Reply
function Server:request(method, params, reply)
  local request = { method = method, params = next(params) and params or vim.empty_dict(), reply = reply }
  table.insert(self.unanswered, request)
  if self.client then
    self:send(request)
  elseif not self.client_id then
    self:start()
  end
end

---Ends the process. The next request starts another.
function Server:stop()
  local client = self.client_id and vim.lsp.get_client_by_id(self.client_id)
  self:disconnect("The server was stopped.")
  if client then
    client:stop()
  end
end

---@private
---@param request margent.Request
function Server:send(request)
  self.documents:flush()
  self.client.rpc.request(request.method, request.params, function(err, result)
    loop.run(function()
      for index, unanswered in ipairs(self.unanswered) do
        if unanswered == request then
          table.remove(self.unanswered, index)
          return request.reply(err --[[@as margent.RequestError?]], result)
        end
      end
    end)
  end)
end

---@private
---@param message string What each unanswered request is told.
function Server:disconnect(message)
  if self.documents then
    self.documents:stop()
  end
  language_servers.release()
  local unanswered, err = self.unanswered, { message = message }
  self.client_id, self.client, self.documents, self.unanswered = nil, nil, nil, {}
  for _, request in ipairs(unanswered) do
    loop.run(function()
      request.reply(err)
    end)
  end
end

---@private
---@param code integer
---@param signal integer
function Server:exited(code, signal)
  local cause = signal ~= 0 and "signal " .. signal or "exit code " .. code
  if self.client then
    self:disconnect(("The server stopped (%s)."):format(cause))
    loop.run(function()
      self.on_crash(cause)
    end)
  else
    local log = vim.lsp.log.get_filename()
    self:disconnect(("The server did not start (%s). Its output is in %s"):format(cause, log))
  end
end

---@private
---@param client vim.lsp.Client
---@param result lsp.InitializeResult
function Server:initialized(client, result)
  if client.id ~= self.client_id then
    -- `:lsp restart` starts a copy of its own, beside the one that replaces a dead server.
    return client:stop()
  end
  self.client = client
  self.version = result.serverInfo and result.serverInfo.version
  self.documents = Documents.start(client.rpc.notify)
  for _, request in ipairs(self.unanswered) do
    self:send(request)
  end
end

---Wraps a handler so that it runs in its turn on the main loop. It may answer later.
---@param handle fun(params: any, done: fun(problem: string?, result: table?))
---@return lsp.Handler
local function answer_later(handle)
  return function(_, params)
    local request = coroutine.running()
    local function done(problem, result)
      coroutine.resume(request, problem, result)
    end
    loop.run(function()
      local ok, err = pcall(handle, params, done)
      if not ok then
        done(tostring(err))
      end
    end)
    local problem, result = coroutine.yield()
    if problem then
      return nil, vim.lsp.rpc.rpc_response_error(vim.lsp.protocol.ErrorCodes.InternalError, problem)
    end
    return result
  end
end

---@private
---@return table<string, lsp.Handler>
function Server:handlers()
  ---@param handle fun(params: any)
  ---@return lsp.Handler
  local function in_turn(handle)
    return function(_, params)
      loop.run(function()
        handle(params)
      end)
    end
  end
  return {
    ["workspace/applyEdit"] = answer_later(function(params, done)
      done(nil, edits.apply(self.documents, params))
    end),
    ["agent/save"] = answer_later(function(params, done)
      done(nil, edits.save(self.documents, params))
    end),
    ["agent/diagnostics"] = answer_later(function(params, done)
      done(nil, diagnostics.report(params))
    end),
    ["agent/navigate"] = answer_later(navigate.ask),
    ["agent/moved"] = in_turn(function(params)
      loop.outside_cmdwin(function()
        edits.follow(params)
      end)
      language_servers.refresh()
    end),
    ["agent/reload"] = in_turn(function()
      if self.documents then
        edits.reload(self.documents)
      end
      language_servers.refresh()
    end),
    ["agent/event"] = in_turn(function(event)
      if event.type == "final" then
        language_servers.release()
      end
      self.on_event(event)
    end),
  }
end

---@private
function Server:start()
  local cmd, problem = binary.find()
  if not cmd then
    return self:disconnect(assert(problem))
  end

  local id
  problem = "The server did not start."
  ---@param dispatchers vim.lsp.rpc.Dispatchers
  ---@return vim.lsp.rpc.PublicClient
  local function spawn(dispatchers)
    local forget_client = dispatchers.on_exit
    dispatchers.on_exit = function(code, signal)
      -- The panel reports a crash. Neovim's own report would stop the editor at a prompt.
      forget_client(0, 0)
      loop.run(function()
        if id == self.client_id and vim.v.exiting == vim.NIL then
          self:exited(code, signal)
        end
      end)
    end
    local env = { AGENT_WORKSPACE = vim.env.AGENT_WORKSPACE and self.root }
    local ok, rpc = pcall(vim.lsp.rpc.start, cmd, dispatchers, { cwd = self.root, env = env })
    if not ok then
      problem = ("%s could not be run in %s: %s"):format(cmd[1], self.root, rpc)
      error(problem)
    end
    return rpc
  end

  id = vim.lsp.start({
    name = "margent",
    cmd = spawn,
    root_dir = self.root,
    init_options = { save = true, lfOnly = true, language = true },
    capabilities = { general = { positionEncodings = { "utf-8" } } },
    on_init = function(client, result)
      self:initialized(client, result)
    end,
    handlers = self:handlers(),
  }, {
    -- Attaching would fire the user's LspAttach hooks, format-on-save among them.
    attach = false,
    silent = true,
    reuse_client = function()
      return false
    end,
  })
  self.client_id = id
  if not id then
    self:disconnect(problem)
  end
end

return Server
