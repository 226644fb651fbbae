-- "Fix with Margent": an inline edit of the lines that have diagnostics.
local config = require("margent.config")
local embedded = require("margent.language.embedded")
local ui = require("margent.ui")

local M = {}

local NAME = "margent-fix"

---The edit that would fix the worst diagnostics on some lines of a buffer.
---@param buf integer
---@param first integer From 1.
---@param last integer
---@return margent.InlineRequest?
function M.request(buf, first, last)
  local messages, request = {}, { buf = buf, first = first, last = last }
  local found = vim.tbl_filter(function(item)
    return item.lnum < last and item.end_lnum >= first - 1
  end, vim.diagnostic.get(buf))
  local serious = vim.tbl_filter(function(item)
    return item.severity <= vim.diagnostic.severity.WARN
  end, found)
  for _, item in ipairs(serious[1] and serious or found) do
    local end_line = item.end_col == 0 and item.end_lnum or item.end_lnum + 1
    request.first, request.last = math.min(request.first, item.lnum + 1), math.max(request.last, end_line)
    messages[#messages + 1] = not vim.list_contains(messages, item.message) and item.message or nil
  end
  request.last = math.min(request.last, vim.api.nvim_buf_line_count(buf))
  request.text = "Fix this: " .. table.concat(messages, "\n")
  return messages[1] and request or nil
end

---@type margent.Embedded
local server = {
  name = NAME,
  capabilities = { codeActionProvider = true },
  handlers = {
    ["textDocument/codeAction"] = function(params, done)
      local buf, range = vim.uri_to_bufnr(params.textDocument.uri), params.range
      local request = M.request(buf, range.start.line + 1, range["end"].line + 1)
      local command = { title = "Fix with Margent", command = "margent.fix", arguments = { request } }
      -- It has no kind, so whatever applies quick fixes unasked, as on saving, never calls a model.
      local wanted = request and not (params.context or {}).only
      done(wanted and { { title = command.title, command = command } } or {})
    end,
  },
  commands = {
    ["margent.fix"] = function(command)
      require("margent.workspaces").current().inline:start(command.arguments[1])
    end,
  },
}

---Puts the fix among a buffer's code actions.
---@param buf integer
function M.offer(buf)
  if
    vim.api.nvim_buf_is_loaded(buf)
    and ui.is_file(buf)
    and not vim.lsp.get_clients({ bufnr = buf, name = NAME })[1]
    and config.get().code_action
  then
    embedded.attach(server, buf)
  end
end

return M
