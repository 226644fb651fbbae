-- Answers `agent/diagnostics` with a snapshot. The server does the waiting and the comparing.
local servers = require("margent.language.servers")
local ui = require("margent.ui")

local api = vim.api

local M = {}

local PULL = "textDocument/diagnostic"
local LEVELS = { "error", "warning" }

---@class margent.Watch
---@field reports integer
---@field loan? margent.Loan
---@field pulled_at? integer The version whose diagnostics were last asked for.
---@field pulled table<integer, lsp.Diagnostic[]> By client. Neovim keeps none for a file that is not loaded.

---@type table<integer, margent.Watch>
local watches = {}
---@type margent.Diagnostic[]?
local snapshot

local group = api.nvim_create_augroup("margent.diagnostics", {})
api.nvim_create_autocmd("DiagnosticChanged", {
  group = group,
  callback = function(event)
    snapshot = nil
    if watches[event.buf] then
      watches[event.buf].reports = watches[event.buf].reports + 1
    end
  end,
})
api.nvim_create_autocmd({ "BufWipeout", "BufFilePost" }, {
  group = group,
  callback = function(event)
    snapshot, watches[event.buf] = nil, nil
  end,
})

---Asks the servers that report only when asked. Neovim itself asks just for the buffers in sight.
---@param file margent.ServedFile
---@param watch margent.Watch
local function pull(file, watch)
  for _, client in ipairs(file.clients) do
    local function keep(_, report)
      if report and report.items then
        watch.pulled[client.id], watch.reports = report.items, watch.reports + 1
      end
    end
    if client:supports_method(PULL) then
      local identifier = vim.tbl_get(client.server_capabilities, "diagnosticProvider", "identifier")
      local params = { textDocument = { uri = vim.uri_from_bufnr(file.buf) }, identifier = identifier }
      client:request(PULL, params, file.loan and keep or nil, file.buf)
    end
  end
end

---@param file margent.ServedFile
---@return margent.Watch
local function watch_file(file)
  local watch = watches[file.buf]
  if not watch or watch.loan ~= file.loan then
    -- The servers of an open buffer had their say before anyone counted.
    watch = { reports = file.loan and 0 or 1, loan = file.loan, pulled = {} }
    watches[file.buf] = watch
  end
  if watch.pulled_at ~= file.version then
    watch.pulled_at = file.version
    pull(file, watch)
  end
  return watch
end

---@return margent.Diagnostic[]
local function take_snapshot()
  local found, uris = {}, {}
  for _, item in ipairs(vim.diagnostic.get(nil, { severity = { min = vim.diagnostic.severity.WARN } })) do
    local buf = assert(item.bufnr)
    if uris[buf] == nil then
      uris[buf] = ui.is_file(buf) and vim.uri_from_bufnr(buf)
    end
    if uris[buf] then
      local level = LEVELS[item.severity]
      table.insert(
        found,
        { uri = uris[buf], line = item.lnum, level = level, message = item.message, source = item.source }
      )
    end
  end
  return found
end

---@param params margent.DiagnosticsParams
---@return margent.Diagnostics
function M.report(params)
  snapshot = snapshot or take_snapshot()
  local served, diagnostics = {}, vim.list_slice(snapshot)
  for _, uri in ipairs(params.uris) do
    local file = servers.of(uri)
    local watch = file and watch_file(file)
    if watch then
      table.insert(served, { uri = uri, reports = watch.reports })
      for item in vim.iter(vim.tbl_values(watch.pulled)):flatten() do
        local level, line = LEVELS[item.severity or 1], item.range.start.line
        local found = { uri = uri, line = line, level = level, message = item.message, source = item.source }
        diagnostics[#diagnostics + 1] = level and found or nil
      end
    end
  end
  return { served = served, diagnostics = diagnostics }
end

return M
