-- Finds the user's running language servers for a file. One that is not open is lent to them from the disk,
-- with no buffer loaded, so no hook of the user's runs and no server starts.
local ui = require("margent.ui")

local api = vim.api

local M = {}

local MAX_BYTES = 2 * 1024 * 1024
---A server with none of these, such as one for inline completion, never reports on a file.
local SIGNS_OF_ANALYSIS = { "textDocument/definition", "textDocument/codeAction", "textDocument/diagnostic" }

---@class margent.Loan
---@field clients vim.lsp.Client[]
---@field version integer
---@field text string
---@field stamp string The file's size and time when it was read.

---By the unloaded, unlisted buffer under which Neovim files the diagnostics.
---@type table<integer, margent.Loan>
local loans = {}

---@param filter? vim.lsp.get_clients.Filter
---@return vim.lsp.Client[]
function M.running(filter)
  return vim.tbl_filter(function(client)
    return not vim.startswith(client.name, "margent")
      and not client:is_stopped()
      and vim.iter(SIGNS_OF_ANALYSIS):any(function(method)
        return client:supports_method(method)
      end)
  end, vim.lsp.get_clients(filter))
end

---@param client vim.lsp.Client
---@param path string
---@param filetype string
---@return boolean
local function would_serve(client, path, filetype)
  local filetypes = (client.config --[[@as vim.lsp.Config]]).filetypes
    or vim.tbl_map(function(buf)
      return api.nvim_buf_is_valid(buf) and vim.bo[buf].filetype
    end, vim.tbl_keys(client.attached_buffers))
  local folders = client.workspace_folders or {}
  return vim.list_contains(filetypes, filetype)
    and (
      #folders == 0
      or vim.iter(folders):any(function(folder)
        local root = vim.uri_to_fname(folder.uri)
        return vim.fs.relpath(vim.uv.fs_realpath(root) or root, path) ~= nil
      end)
    )
end

---@param buf integer
local function take_back(buf)
  local loan = loans[buf]
  loans[buf] = nil
  for _, client in ipairs(loan and loan.clients or {}) do
    client:notify("textDocument/didClose", { textDocument = { uri = vim.uri_from_bufnr(buf) } })
  end
end

---@param path string
---@return string? stamp Absent when the file cannot be lent.
local function stamp_of(path)
  local stat = vim.uv.fs_stat(path)
  return stat
      and stat.type == "file"
      and stat.size <= MAX_BYTES
      and ("%d %d %d %d"):format(stat.ino, stat.size, stat.mtime.sec, stat.mtime.nsec)
    or nil
end

---@param path string
---@return string? text Absent unless it is UTF-8.
local function read(path)
  local file = io.open(path, "rb")
  local text = file and file:read("*a")
  if file then
    file:close()
  end
  -- Only valid UTF-8 survives the round trip.
  local is_text = text
    and not text:find("\0", 1, true)
    and vim.iconv(vim.iconv(text, "utf-8", "utf-16le") or "", "utf-16le", "utf-8") == text
  return is_text and (text:gsub("^\239\187\191", "")) or nil
end

---@param buf integer
local function refresh(buf)
  local loan, path = loans[buf], api.nvim_buf_get_name(buf)
  local stamp = stamp_of(path)
  local text = stamp == loan.stamp and loan.text or stamp and read(path)
  if not (stamp and text) then
    return take_back(buf)
  end
  loan.stamp = stamp
  if text == loan.text then
    return
  end
  loan.text, loan.version = text, loan.version + 1
  local uri = vim.uri_from_bufnr(buf)
  for _, client in ipairs(loan.clients) do
    client:notify("textDocument/didChange", {
      textDocument = { uri = uri, version = loan.version },
      contentChanges = { { text = text } },
    })
    -- Some servers check a file only when it is saved.
    local save = vim.tbl_get(client.server_capabilities, "textDocumentSync", "save")
    if save then
      local wants_text = type(save) == "table" and save.includeText
      client:notify(
        "textDocument/didSave",
        { textDocument = { uri = uri }, text = wants_text and text or nil }
      )
    end
  end
end

---@param path string
---@return integer? buf
local function lend(path)
  local stamp, filetype = stamp_of(path), vim.filetype.match({ filename = path })
  local clients = vim.tbl_filter(function(client)
    return filetype ~= nil and would_serve(client, path, filetype)
  end, M.running())
  local text = stamp and clients[1] and read(path)
  if not (stamp and filetype and text) then
    return nil
  end
  local buf = ui.add_file(path)
  loans[buf] = { clients = clients, version = 0, text = text, stamp = stamp }
  for _, client in ipairs(clients) do
    local language = client.get_language_id(buf, filetype)
    client:notify("textDocument/didOpen", {
      textDocument = { uri = vim.uri_from_bufnr(buf), version = 0, languageId = language, text = text },
    })
  end
  return buf
end

---A file as its language servers have it.
---@class margent.ServedFile
---@field buf integer
---@field clients vim.lsp.Client[]
---@field version integer Changes with the text.
---@field loan? margent.Loan

---@param uri string
---@return margent.ServedFile? file Absent when no running server looks at it.
function M.of(uri)
  local path = vim.uri_to_fname(uri)
  local buf = ui.buffer_of(path)
  if buf and api.nvim_buf_is_loaded(buf) then
    local clients = M.running({ bufnr = buf })
    return clients[1] and { buf = buf, clients = clients, version = api.nvim_buf_get_changedtick(buf) }
  elseif buf and loans[buf] then
    refresh(buf)
  else
    buf = lend(path)
  end
  local loan = buf and loans[buf]
  return loan and { buf = buf, clients = loan.clients, version = loan.version, loan = loan } or nil
end

---Tells the servers of lent files that changed on disk.
function M.refresh()
  vim.tbl_map(refresh, vim.tbl_keys(loans))
end

---Ends every loan. A server would go on using a lent text after another program changed the file.
function M.release()
  vim.tbl_map(take_back, vim.tbl_keys(loans))
end

-- A server must not be given the same document twice.
api.nvim_create_autocmd({ "BufReadPre", "BufNewFile", "BufWipeout" }, {
  group = api.nvim_create_augroup("margent.loans", {}),
  callback = function(event)
    take_back(event.buf)
  end,
})

return M
