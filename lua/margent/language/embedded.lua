-- A language server inside Neovim. Completion plugins and code-action menus ask every attached server,
-- so this reaches them all with nothing to configure.
local M = {}

---@alias margent.EmbeddedHandler fun(params: any, done: fun(result: any))

---@class margent.Embedded
---@field name string
---@field capabilities lsp.ServerCapabilities
---@field handlers table<string, margent.EmbeddedHandler>
---@field commands? table<string, function>

---@param server margent.Embedded
---@param dispatchers vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function connect(server, dispatchers)
  local last_id, closed = 0, false
  local function close()
    if not closed then
      closed = true
      dispatchers.on_exit(0, 0)
    end
  end
  local function request(method, params, callback, on_reply)
    last_id = last_id + 1
    local id, handler = last_id, server.handlers[method]
    local function done(result)
      if on_reply then
        on_reply(id)
      end
      callback(nil, result, id)
    end
    if handler then
      -- Callers expect their answer after they have the request's id.
      handler(params, vim.schedule_wrap(done))
    elseif method == "initialize" then
      done({ capabilities = vim.tbl_extend("error", server.capabilities, { positionEncoding = "utf-16" }) })
    else
      done()
    end
    return true, id
  end
  return {
    request = request,
    notify = function(method)
      if method == "exit" then
        close()
      end
      return true
    end,
    is_closing = function()
      return closed
    end,
    terminate = close,
  }
end

---Attaches without the user's LspAttach hooks, which set up keys and format-on-save for real servers.
---@param server margent.Embedded
---@param buf integer
function M.attach(server, buf)
  local ignored = vim.o.eventignore
  vim.opt.eventignore:append("LspAttach")
  local ok, err = pcall(vim.lsp.start, {
    name = server.name,
    commands = server.commands,
    cmd = function(dispatchers)
      return connect(server, dispatchers)
    end,
  }, { bufnr = buf })
  vim.o.eventignore = ignored
  assert(ok, err)
end

return M
