-- The two buffers of a review. They have no file type, so no language server or formatter takes to them.
local ui = require("margent.ui")

local api = vim.api

local CONTEXT_LINES = 5

---Lines `first` up to `last` became lines `first` up to `new_last`.
---@alias margent.Typed { first: integer, last: integer, new_last: integer }

---@class margent.Texts
---@field before integer
---@field after integer
---@field filetype? string
---@field private synced_tick integer The proposal's change count when it last equalled the server's draft.
---@field package typed? margent.Typed[] What the user changed since the step in flight was sent.
local Texts = {}
Texts.__index = Texts

---@param text string
---@return string[]
local function to_lines(text)
  return text == "" and {} or vim.split((text:gsub("\n$", "")), "\n", { plain = true })
end

---@param buf integer
---@return string
local function text_of(buf)
  local text = table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), "\n")
  return text ~= "" and vim.bo[buf].endofline and text .. "\n" or text
end

---Changes a buffer without it counting as the user's work.
---@param buf integer
---@param edits margent.LineEdit[]
---@param whole? string The text that the edits should leave.
local function change(buf, edits, whole)
  local options = vim.bo[buf]
  local modifiable, modified = options.modifiable, options.modified
  options.modifiable = true
  for _, edit in ipairs(edits) do
    api.nvim_buf_set_lines(buf, edit.start, edit["end"], false, to_lines(edit.text))
  end
  if whole then
    options.endofline = whole == "" or vim.endswith(whole, "\n")
    -- Line edits cannot describe a buffer that is empty, as it still has a line.
    if text_of(buf) ~= whole then
      api.nvim_buf_set_lines(buf, 0, -1, true, to_lines(whole))
    end
  end
  options.modifiable, options.modified = modifiable, modified
end

---@param proposal margent.Change
---@param path string The file's full path.
---@return margent.Texts
function Texts.new(proposal, path)
  local self = setmetatable({}, Texts)
  self.before, self.after = ui.scratch("margent-base", proposal.path), ui.scratch("margent", proposal.path)
  vim.bo[self.before].modifiable = false
  vim.bo[self.before].undolevels = -1
  vim.bo[self.after].buftype = "acwrite"
  -- Undo stops at the proposal, not at an empty buffer.
  local undolevels = vim.bo[self.after].undolevels
  vim.bo[self.after].undolevels = -1
  self:load(proposal)
  vim.bo[self.after].undolevels = undolevels

  local file = vim.fn.bufloaded(path) == 1 and vim.bo[vim.fn.bufadd(path)] or nil
  self.filetype = file and file.filetype ~= "" and file.filetype
    or vim.filetype.match({ filename = path, buf = self.after })
  for _, buf in ipairs({ self.before, self.after }) do
    vim.bo[buf].expandtab = not proposal.after:find("\n\t")
    for _, name in
      ipairs(file and { "expandtab", "shiftwidth", "softtabstop", "tabstop", "commentstring" } or {})
    do
      vim.bo[buf][name] = file and file[name]
    end
  end

  api.nvim_buf_attach(self.after, false, {
    on_lines = function(_, _, _, first, last, new_last)
      if self.typed then
        table.insert(self.typed, { first = first, last = last, new_last = new_last })
      end
    end,
  })
  return self
end

---Loading a parser takes time, so this waits until the user opens the review.
function Texts:highlight()
  local language = self.filetype and vim.treesitter.language.get_lang(self.filetype)
  local ok, query = pcall(vim.treesitter.query.get, language, "highlights")
  for _, buf in ipairs({ self.before, self.after }) do
    if ok and query and not vim.b[buf].ts_highlight then
      vim.treesitter.start(buf, language)
    elseif not (ok and query) then
      vim.bo[buf].syntax = self.filetype or ""
    end
  end
end

---@return boolean
function Texts:is_loaded()
  return api.nvim_buf_is_loaded(self.before) and api.nvim_buf_is_loaded(self.after)
end

function Texts:wipe()
  ui.wipe(self.before)
  ui.wipe(self.after)
end

---Shows the server's texts. A `draft` takes the proposal's place, as if the user had typed it.
---@param state margent.Change
---@param draft? string
function Texts:load(state, draft)
  change(self.before, {}, state.before)
  change(self.after, {}, draft or state.after)
  self.synced_tick = draft and draft ~= state.after and -1 or api.nvim_buf_get_changedtick(self.after)
end

---@return string
function Texts:draft()
  return text_of(self.after)
end

---@return boolean
function Texts:is_edited()
  return api.nvim_buf_get_changedtick(self.after) ~= self.synced_tick
end

---Starts to watch for typing, as a step is sent.
---@param state margent.Change
---@return string? draft The proposal's text, if the user changed it.
function Texts:begin_step(state)
  self.typed = {}
  local draft = self:is_edited() and self:draft() or nil
  return draft ~= state.after and draft or nil
end

---Moves edits past what the user typed meanwhile. Where the two meet, the typing wins.
---@param edits margent.LineEdit[]
---@param typed margent.Typed[]
---@return margent.LineEdit[]
local function rebase(edits, typed)
  for _, change_made in ipairs(typed) do
    local shift, moved = change_made.new_last - change_made.last, {}
    for _, edit in ipairs(edits) do
      if edit.start >= change_made.last then
        table.insert(moved, { start = edit.start + shift, ["end"] = edit["end"] + shift, text = edit.text })
      elseif edit["end"] <= change_made.first then
        table.insert(moved, edit)
      end
    end
    edits = moved
  end
  return edits
end

---@param result margent.ReviewState
---@return boolean undisturbed The user typed nothing while the step was in flight.
function Texts:end_step(result)
  local typed = self.typed or {}
  self.typed = nil
  change(self.before, result.beforeEdits, result.change.before)
  change(self.after, rebase(result.afterEdits, typed), #typed == 0 and result.change.after or nil)
  self.synced_tick = #typed == 0 and api.nvim_buf_get_changedtick(self.after) or -1
  return #typed == 0
end

---The rows of a hunk on one side, from 0. A gap counts as the line that follows it, or the last.
---@param hunk margent.Hunk
---@param side margent.Side
---@return integer first
---@return integer last
function Texts:rows(hunk, side)
  local limit = api.nvim_buf_line_count(self[side]) - 1
  local first, count = hunk[side .. "Start"], hunk[side .. "Lines"]
  return math.min(first, limit), math.min(first + math.max(count, 1) - 1, limit)
end

---Moves the cursor of the current window to a row, with the hunk that starts there in sight.
---@param row integer
function Texts.go_to(_, row)
  row = math.min(row, api.nvim_buf_line_count(0) - 1)
  local was_in_sight = row >= vim.fn.line("w0") and row + CONTEXT_LINES < vim.fn.line("w$")
  api.nvim_win_set_cursor(0, { row + 1, 0 })
  if not was_in_sight then
    vim.cmd("normal! zz")
  end
  if vim.fn.line("w0") == 1 and not vim.wo.diff then
    -- Removed lines above the first are in sight only in a window that is scrolled to them.
    local above = api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill
    vim.fn.winrestview({ topfill = math.min(above, vim.fn.winheight(0) - row - 1) })
  end
end

return Texts
