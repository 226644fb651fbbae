-- What the server asks of open buffers: to edit, save, reload and move them, never with a prompt.
local ui = require("margent.ui")

local api = vim.api

local M = {}

---@param buf integer
---@param row integer
---@return integer
local function line_length(buf, row)
  return #api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
end

---@param buf integer
local function break_undo(buf)
  api.nvim_buf_call(buf, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

---In LSP a final newline is text like any other. In Neovim it is the 'endofline' option.
---@param doc margent.Document
---@param edit lsp.TextEdit
---@param ends_in_newline boolean
---@return boolean ends_in_newline
local function apply_edit(doc, edit, ends_in_newline)
  local buf, from, to = doc.buf, edit.range.start, edit.range["end"]
  local row, column = from.line, from.character
  local lines = vim.split(edit.newText, doc.newline == "\r\n" and "\r?\n" or "\n")
  local last_row = api.nvim_buf_line_count(buf) - 1
  local last_column = line_length(buf, last_row)
  local reaches_end = to.line > last_row
    or (not ends_in_newline and to.line == last_row and to.character >= last_column)
  if not reaches_end then
    api.nvim_buf_set_text(buf, row, column, to.line, to.character, lines)
    return ends_in_newline
  end

  if edit.newText == "" and column == 0 then
    api.nvim_buf_set_lines(buf, row, -1, false, {})
    return row > 0
  end
  ends_in_newline = #lines > 1 and lines[#lines] == ""
  if ends_in_newline then
    table.remove(lines)
  end
  if row > last_row then
    api.nvim_buf_set_lines(buf, -1, -1, true, lines)
  else
    api.nvim_buf_set_text(buf, row, column, last_row, last_column, lines)
  end
  return ends_in_newline
end

---@param doc margent.Document
---@param edits lsp.TextEdit[]
local function apply_edits(doc, edits)
  -- Last first, so that each range still means what it did. Edits at one place keep their order.
  local order = vim.fn.range(1, #edits)
  table.sort(order, function(a, b)
    local from_a, from_b = edits[a].range.start, edits[b].range.start
    if from_a.line ~= from_b.line then
      return from_a.line > from_b.line
    end
    return from_a.character > from_b.character or (from_a.character == from_b.character and a > b)
  end)

  local marks, ends_in_newline = vim.fn.getmarklist(doc.buf), doc.ends_in_newline
  break_undo(doc.buf)
  for _, index in ipairs(order) do
    ends_in_newline = apply_edit(doc, edits[index], ends_in_newline)
  end
  break_undo(doc.buf)
  vim.bo[doc.buf].endofline = ends_in_newline

  -- Neovim deletes a mark along with a line that is replaced.
  for _, mark in ipairs(marks) do
    local name = mark.mark:match("^'(%l)$")
    if name and api.nvim_buf_get_mark(doc.buf, name)[1] == 0 then
      local line = math.min(mark.pos[2], api.nvim_buf_line_count(doc.buf))
      api.nvim_buf_set_mark(doc.buf, name, line, mark.pos[3] - 1, {})
    end
  end
end

---Checks every version, then edits, in one tick. Neovim's own handler checks none for unattached buffers.
---@param documents margent.Documents
---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(documents, params)
  local changes = params.edit.documentChanges --[[@as lsp.TextDocumentEdit[] ]]
  local docs = {}
  for index, change in ipairs(changes) do
    local doc = documents:find(change.textDocument.uri)
    if not doc or doc.version ~= change.textDocument.version then
      return { applied = false, failureReason = "the buffer changed" }
    elseif not vim.bo[doc.buf].modifiable then
      return { applied = false, failureReason = "the buffer is not modifiable" }
    end
    docs[index] = doc
  end
  for index, doc in ipairs(docs) do
    apply_edits(doc, changes[index].edits)
    documents:sync(doc.buf)
  end
  return { applied = true }
end

---Writes the current buffer without adding a final newline.
local function write()
  local buf, fixendofline = api.nvim_get_current_buf(), vim.bo.fixendofline
  vim.bo.fixendofline = false
  -- The server has compared the file's bytes. Without the bang, a changed time stamp would prompt.
  local ok, err = pcall(api.nvim_command, "silent write! ++p")
  vim.bo[buf].fixendofline = fixendofline
  assert(ok, err)
end

---@param documents margent.Documents
---@param params margent.SaveParams
---@return margent.Saved
function M.save(documents, params)
  local doc = documents:find(params.uri)
  if not doc or doc.version ~= params.version then
    return { saved = false, reason = "the buffer changed" }
  elseif vim.bo[doc.buf].readonly or (vim.uv.fs_stat(doc.name) and vim.fn.filewritable(doc.name) == 0) then
    return { saved = false, reason = "the file is read-only" }
  end
  local _, err = pcall(api.nvim_buf_call, doc.buf, write)
  doc = documents:sync(doc.buf)
  if not doc or vim.bo[doc.buf].modified then
    return { saved = false, reason = err and tostring(err) or "the buffer changed as it was saved" }
  end
  return { saved = true, text = documents.text(doc, 0) }
end

---@param documents margent.Documents
function M.reload(documents)
  documents:flush()
  local never_ask = api.nvim_create_autocmd("FileChangedShell", { command = "let v:fcs_choice = 'reload'" })
  for _, doc in ipairs(vim.tbl_values(documents.open)) do
    if not doc.closed and not vim.bo[doc.buf].modified and vim.uv.fs_stat(doc.name) then
      pcall(api.nvim_buf_call, doc.buf, function()
        -- :checktime always asks about a file that appeared after its buffer did.
        vim.cmd(doc.on_disk and "silent checktime " .. doc.buf or "silent edit")
      end)
    end
  end
  api.nvim_del_autocmd(never_ask)
  documents:flush()
end

---@param gone integer
---@return integer buf What a window shows in place of a deleted file.
local function stand_in(gone)
  local others = vim.fn.getbufinfo({ buflisted = 1 })
  table.sort(others, function(a, b)
    return a.lastused > b.lastused
  end)
  local other = vim.iter(others):find(function(info)
    return info.bufnr ~= gone
  end)
  return other and other.bufnr or api.nvim_create_buf(true, false)
end

---Has the windows on a file follow it to its new name, or leave it if it was deleted.
---@param params margent.MovedParams
function M.follow(params)
  local old = ui.buffer_of(vim.uri_to_fname(params.uri))
  if not old or vim.bo[old].modified then
    return
  end
  local new = params.newUri and ui.add_file(vim.uri_to_fname(params.newUri))
  if new == old then
    -- Only the case changed, on a file system that ignores it.
    return
  elseif new and vim.bo[old].buflisted then
    vim.bo[new].buflisted = true
  end
  for _, win in ipairs(ui.windows(old)) do
    api.nvim_win_call(win, function()
      local view = vim.fn.winsaveview()
      vim.cmd.buffer({ new or stand_in(old), bang = true, mods = { keepalt = true, silent = true } })
      if new then
        vim.fn.winrestview(view)
      end
    end)
  end
  ui.wipe(old)
end

return M
