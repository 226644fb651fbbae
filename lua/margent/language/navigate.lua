-- Answers `agent/navigate` with a language server's own result. Nothing is applied or shown.
local servers = require("margent.language.servers")

local M = {}

local METHODS = {
  definition = "textDocument/definition",
  references = "textDocument/references",
  hover = "textDocument/hover",
  symbols = "textDocument/documentSymbol",
  rename = "textDocument/rename",
}

---@param request margent.NavigateParams
---@param client vim.lsp.Client
---@param file? margent.ServedFile
---@return table
local function params_for(request, client, file)
  if not file then
    return { query = request.name or "" }
  end
  return {
    textDocument = { uri = vim.uri_from_bufnr(file.buf) },
    position = request.line
      and { line = request.line, character = vim.str_utfindex(request.prefix or "", client.offset_encoding) },
    context = request.action == "references" and { includeDeclaration = true } or nil,
    newName = request.action == "rename" and request.name or nil,
  }
end

---Asks each server that can answer, in turn. The first result wins, but a workspace's symbols add up.
---@param request margent.NavigateParams
---@param done fun(problem: string?, navigated: margent.Navigated?)
function M.ask(request, done)
  local file = request.uri and servers.of(request.uri) or nil
  local method = request.uri and METHODS[request.action] or "workspace/symbol"
  local candidates = file and file.clients or not request.uri and servers.running() or {}
  local clients = vim.tbl_filter(function(client)
    return client:supports_method(method)
  end, candidates)
  if #candidates == 0 then
    return done("No language server is running for this " .. (request.uri and "file." or "workspace."))
  elseif #clients == 0 then
    return done(("The language server %s does not offer %s."):format(candidates[1].name, method))
  end

  local found, problem = {}, nil ---@type margent.Navigated, string?
  ---@param index integer
  local function ask_from(index)
    local client = clients[index]
    if not client or (file and found.result) then
      return done(not found.result and problem or nil, next(found) and found or vim.empty_dict())
    end
    local function take(err, result)
      if err then
        problem = ("%s: %s"):format(client.name, err.message)
      elseif type(result) == "table" and next(result) then
        found.result = found.result and vim.list_extend(found.result, result) or result
        found.encoding = found.encoding or client.offset_encoding
      end
      ask_from(index + 1)
    end
    -- With no buffer named, Neovim first sends the unsent changes of all, and the result may touch any.
    if not client:request(method, params_for(request, client, file), take) then
      take({ message = "it has stopped" })
    end
  end
  ask_from(1)
end

return M
