-- Keeps the server's mirror of every loaded file buffer, without attaching a client to any of them.
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

local DELAY_MS = 30
---A burst of keys shares one message. Every request sends what is unsent first.
local TYPING = { pause_ms = 250, limit_ms = 1000 }
local MAX_BYTES = 16 * 1024 * 1024

---A key press only narrows `head` and `tail`. The lines between them are read when they are sent.
---@class margent.Document
---@field buf integer
---@field name string
---@field uri string
---@field version integer
---@field on_disk boolean The file existed when Neovim last read or wrote it.
---@field newline string
---@field ends_in_newline boolean
---@field sent_lines integer
---@field sent_end lsp.Position
---@field dirty? boolean What the server believes.
---@field lines integer The line count, by the changes heard of.
---@field head? integer How many leading lines are as sent. Absent when all are.
---@field tail? integer How many trailing lines are as sent.
---@field closed? boolean

---@class margent.Documents
---@field open table<integer, margent.Document>
---@field private notify fun(method: string, params: table): boolean
---@field private version integer Shared, so that a reopened file never repeats a version.
---@field private touched table<integer, true>
---@field private sync_soon function
---@field private sync_after_typing function
---@field private group? integer
local Documents = {}
Documents.__index = Documents

---@param buf integer
---@return boolean
local function is_file(buf)
  return api.nvim_buf_is_loaded(buf) and ui.is_file(buf) and not vim.bo[buf].binary
end

---@param buf integer
---@return boolean
local function ends_in_newline(buf)
  -- Only the byte count tells an empty buffer from one that holds an empty line.
  if api.nvim_buf_line_count(buf) == 1 and api.nvim_buf_get_lines(buf, 0, 1, true)[1] == "" then
    return vim.bo[buf].endofline and api.nvim_buf_call(buf, vim.fn.wordcount).bytes > 0
  end
  return vim.bo[buf].endofline
end

---@param buf integer
---@return string
local function newline(buf)
  return vim.bo[buf].fileformat == "dos" and "\r\n" or "\n"
end

---@param doc margent.Document
---@param first integer
---@param last? integer The end of the buffer by default.
---@return string
function Documents.text(doc, first, last)
  local lines = api.nvim_buf_get_lines(doc.buf, first, last or -1, true)
  if last or doc.ends_in_newline then
    table.insert(lines, "")
  end
  return table.concat(lines, doc.newline)
end

---Notes the buffer's present shape as the one that the server has.
---@param doc margent.Document
local function mark_sent(doc)
  local count = api.nvim_buf_line_count(doc.buf)
  doc.head, doc.tail, doc.lines, doc.sent_lines = nil, nil, count, count
  doc.newline, doc.ends_in_newline = newline(doc.buf), ends_in_newline(doc.buf)
  doc.sent_end = doc.ends_in_newline and { line = count, character = 0 }
    or { line = count - 1, character = #api.nvim_buf_get_lines(doc.buf, -2, -1, true)[1] }
end

---@param doc margent.Document
---@return lsp.TextDocumentContentChangeEvent?
local function take_change(doc)
  local count = api.nvim_buf_line_count(doc.buf)
  local head, tail, sent_lines, sent_end = doc.head, doc.tail, doc.sent_lines, doc.sent_end
  if doc.lines ~= count or doc.newline ~= newline(doc.buf) then
    head, tail = 0, 0
  elseif doc.ends_in_newline ~= ends_in_newline(doc.buf) then
    head, tail = head or count, 0
  elseif not head then
    return nil
  end
  mark_sent(doc)

  if tail > 0 then
    local range =
      { start = { line = head, character = 0 }, ["end"] = { line = sent_lines - tail, character = 0 } }
    return { range = range, text = Documents.text(doc, head, count - tail) }
  end
  -- The last line may lack a newline, so the change starts on a line that both texts have.
  head = math.min(head, sent_lines - 1, count - 1)
  return {
    range = { start = { line = head, character = 0 }, ["end"] = sent_end },
    text = Documents.text(doc, head),
  }
end

---@param notify fun(method: string, params: table): boolean
---@return margent.Documents
function Documents.start(notify)
  local self = setmetatable({ notify = notify, open = {}, touched = {}, version = 0 }, Documents)
  self:watch()
  self:flush()
  return self
end

---@private
function Documents:watch()
  local function sync_touched()
    for buf in pairs(self.touched) do
      self:sync(buf)
    end
  end
  self.sync_soon = loop.coalesce(DELAY_MS, sync_touched)
  self.sync_after_typing = loop.debounce(TYPING.pause_ms, TYPING.limit_ms, sync_touched)
  self.group = api.nvim_create_augroup("margent.documents." .. tostring(self), {})
  api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufEnter", "BufModifiedSet" }, {
    group = self.group,
    callback = function(event)
      self:touch(event.buf)
    end,
  })
  api.nvim_create_autocmd("OptionSet", {
    group = self.group,
    pattern = { "endofline", "fileformat", "buftype", "modified" },
    callback = function()
      self:touch(api.nvim_get_current_buf())
    end,
  })
  api.nvim_create_autocmd("BufWritePost", {
    group = self.group,
    callback = function(event)
      local doc = self:sync(event.buf)
      if doc and not vim.bo[event.buf].modified then
        doc.on_disk = true
        self.notify("textDocument/didSave", { textDocument = { uri = doc.uri } })
      end
    end,
  })
end

function Documents:stop()
  api.nvim_del_augroup_by_id(self.group)
  for _, doc in pairs(self.open) do
    doc.closed = true
  end
  self.open, self.touched, self.group = {}, {}, nil
end

---Sends everything that the server has not heard yet.
function Documents:flush()
  for buf in pairs(self.touched) do
    self:sync(buf)
  end
  for _, buf in ipairs(api.nvim_list_bufs()) do
    self:sync(buf)
  end
end

---The document that the server calls `uri`, with all its changes sent.
---@param uri string
---@return margent.Document?
function Documents:find(uri)
  self:flush()
  -- The two sides may escape a URI differently.
  local path = vim.uri_to_fname(uri)
  for _, doc in pairs(self.open) do
    if vim.uri_to_fname(doc.uri) == path then
      return doc
    end
  end
end

---@private
---@param buf integer
function Documents:touch(buf)
  self.touched[buf] = true
  self.sync_soon()
end

---Brings the server up to date with one buffer, whatever became of it.
---@param buf integer
---@return margent.Document?
function Documents:sync(buf)
  self.touched[buf] = nil
  local doc, wanted = self.open[buf], self.group and is_file(buf) ---@type margent.Document?, boolean?
  if doc and (doc.closed or not wanted or doc.name ~= api.nvim_buf_get_name(buf)) then
    self.notify("textDocument/didClose", { textDocument = { uri = doc.uri } })
    doc.closed = true
    doc, self.open[buf] = nil, nil
  end
  doc = doc or wanted and self:open_document(buf) or nil
  if not doc then
    return nil
  end

  local change = take_change(doc)
  if change then
    self.version = self.version + 1
    doc.version, doc.dirty = self.version, true
    self.notify("textDocument/didChange", {
      textDocument = { uri = doc.uri, version = doc.version },
      contentChanges = { change },
    })
  end
  if doc.dirty ~= vim.bo[buf].modified then
    doc.dirty = vim.bo[buf].modified
    self.notify("agent/didChangeDirty", { uri = doc.uri, dirty = doc.dirty })
  end
  return doc
end

---@private
---@param buf integer
---@return margent.Document?
function Documents:open_document(buf)
  local name = api.nvim_buf_get_name(buf)
  if api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) > MAX_BYTES then
    return nil
  end
  self.version = self.version + 1
  local doc = { buf = buf, name = name, uri = vim.uri_from_fname(name), version = self.version }
  doc.on_disk = vim.uv.fs_stat(name) ~= nil
  mark_sent(doc)
  self.open[buf] = doc
  self.notify("textDocument/didOpen", {
    textDocument = {
      uri = doc.uri,
      version = doc.version,
      languageId = vim.bo[buf].filetype,
      text = Documents.text(doc, 0),
    },
  })

  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, last, new_last)
      if doc.closed then
        return true
      end
      doc.head = math.min(doc.head or first, first)
      doc.tail = math.min(doc.tail or doc.lines, doc.lines - last)
      doc.lines = doc.lines + new_last - last
      self.touched[buf] = true
      self.sync_after_typing()
    end,
    on_reload = function()
      doc.head, doc.tail = 0, 0
      self:touch(buf)
    end,
    on_detach = function()
      doc.closed = true
      self:touch(buf)
    end,
  })
  return doc
end

return Documents
