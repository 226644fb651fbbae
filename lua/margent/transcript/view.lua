-- Draws transcript items in a buffer: only lines that changed are set, and only lines in sight are styled.
local items = require("margent.transcript.items")
local loop = require("margent.loop")
local markdown = require("margent.transcript.markdown")
local syntax = require("margent.transcript.syntax")
local ui = require("margent.ui")

local api = vim.api
local namespace = api.nvim_create_namespace("margent.transcript")

---How much Markdown is drawn before the editor gets a turn.
local SLICE_BYTES = 32 * 1024
---A run of these is drawn without blank lines between.
local COMPACT = { tool = true, reasoning = true }

---What the view knows about an item.
---@class margent.Drawn
---@field row integer Where its blank line or first line is, from 0.
---@field gap integer How many blank lines lead it.
---@field height integer Its lines in the buffer, with the gap.
---@field lines string[]
---@field chunks margent.Line[]
---@field markdown? margent.Markdown
---@field styled table<integer, true>
---@field stale? boolean
---@field removed? boolean

---@class margent.TranscriptView
---@field items margent.Item[]
---@field buf? integer
---@field private name string
---@field private on_buffer fun(buf: integer)
---@field private draw_soon function
---@field private cleared? boolean
---@field private anchor? margent.Item
local View = {}
View.__index = View

---@param name string
---@param on_buffer fun(buf: integer)
---@return margent.TranscriptView
function View.new(name, on_buffer)
  local self = setmetatable({ name = name, on_buffer = on_buffer, items = {} }, View)
  self.draw_soon = loop.coalesce(1, function()
    self:draw()
  end)
  return self
end

---The buffer, made afresh if the user deleted it.
---@return integer
function View:buffer()
  if not (self.buf and api.nvim_buf_is_loaded(self.buf)) then
    ui.wipe(self.buf)
    self.buf = ui.scratch("margent-chat", self.name)
    vim.bo[self.buf].undolevels = -1
    vim.bo[self.buf].modifiable = false
    self.on_buffer(self.buf)
    vim.bo[self.buf].filetype = "margent"
    vim.defer_fn(syntax.preload, 1)
    self.cleared = true
    self:draw()
  end
  return self.buf
end

function View:clear()
  self.items, self.cleared = {}, true
  self.draw_soon()
end

---@param index integer
---@param item margent.Item
function View:insert(index, item)
  local previous = self.items[index - 1]
  local joined = not previous
    or item.kind == "footer"
    or (COMPACT[previous.kind] and COMPACT[item.kind])
    or (previous.brief and item.kind == "question" and item.data.change)
  item.gap = joined and 0 or 1
  item.row, item.height, item.lines, item.chunks, item.styled = 0, 0, {}, {}, {}
  table.insert(self.items, index, item)
  self:invalidate(item)
end

---@param item margent.Item
function View:invalidate(item)
  item.stale = true
  self.draw_soon()
end

---@param item margent.Item
function View:remove(item)
  item.removed = true
  self:invalidate(item)
end

---Keeps a reader who is at the top on `item`, as others are drawn above it.
---@param item margent.Item
function View:keep_in_view(item)
  self.anchor = item
end

---@param row integer From 0.
---@return margent.Item item
---@return integer line Counted in the item, from 1. Its gap is 0.
function View:item_at(row)
  local found = self.items[1]
  for _, item in ipairs(self.items) do
    if item.height > 0 and item.row > row then
      break
    elseif item.height > 0 then
      found = item
    end
  end
  return found, row - found.row - found.gap + 1
end

---Takes the next slice of a reply. Blank lines at its end wait for more text, so that none trail.
---@param item margent.Item
---@return integer changed
---@return integer restyled
local function advance_reply(item)
  local text = item.markdown and item.data.text or item.data.text:gsub("^%s*\n", "")
  local length = #text
  while length > 0 and text:find("^[\r\n]", length) do
    length = length - 1
  end
  if length > SLICE_BYTES then
    length, item.stale = SLICE_BYTES + vim.str_utf_end(text, SLICE_BYTES), true
  elseif length == 0 and not (item.markdown and item.data.finished) then
    return #item.lines + 1, #item.lines + 1
  end
  item.markdown = item.markdown or markdown.new()
  item.lines, item.data.text = item.markdown.lines, text:sub(length + 1)
  return markdown.append(item.markdown, text:sub(1, length), item.data.finished)
end

---Brings an item's lines up to date.
---@param item margent.Item
---@return integer changed The first line whose text changed.
---@return integer restyled The first line whose style may have.
local function render(item)
  item.stale = nil
  if item.removed then
    item.lines = {}
    return 1, 1
  elseif item.kind == "reply" then
    return advance_reply(item)
  end
  local old, changed = item.lines, nil
  item.chunks, item.lines = items.draw[item.kind](item.data, item.expanded, item.brief), {}
  for index, chunks in ipairs(item.chunks) do
    local line = ""
    for _, chunk in ipairs(chunks) do
      line = line .. chunk[1]
    end
    item.lines[index] = line
    changed = changed or line ~= old[index] and index or nil
  end
  return changed or #item.lines + 1, 1
end

---@private
---@param item margent.Item
function View:draw_item(item)
  local changed, restyled = render(item)
  local top, old_end = item.row + item.gap - 1, item.row + item.height
  local lines, first = {}, top + changed
  if item.height == 0 or item.removed then
    lines, first = item.gap == 1 and item.lines[1] and { "" } or {}, item.row
    changed, restyled = 1, 1
  end
  vim.list_extend(lines, item.lines, changed)

  if top + restyled < old_end then
    api.nvim_buf_clear_namespace(self.buf, namespace, top + restyled, old_end)
  end
  for index = restyled, item.height do
    item.styled[index] = nil
  end
  if #lines > 0 or first < old_end then
    -- The first item takes the place of the one line that even an empty buffer has.
    api.nvim_buf_set_lines(self.buf, first, math.max(old_end, 1), true, lines)
  end
  item.height = first - item.row + #lines
end

---@param win integer
---@return boolean
local function is_at_bottom(win)
  local last = vim.fn.line("$", win)
  return vim.fn.line(".", win) == last
    or (win ~= api.nvim_get_current_win() and vim.fn.line("w$", win) == last)
end

---Puts the cursor on a line, and that line at the bottom of the window.
---@param win integer
---@param line? integer The last by default.
function View:scroll_to_end(win, line)
  line = line or api.nvim_buf_line_count(self.buf)
  api.nvim_win_call(win, function()
    -- In a window that is already in place, `zb` reveals all of a wrapped top line and hides the end.
    vim.fn.winrestview({ lnum = line, col = 0, curswant = 0, topline = line, skipcol = 0 })
    vim.cmd("noautocmd keepjumps normal! zb")
  end)
end

---@private
---@return table<integer, true> windows Those that should show the end once it is drawn.
function View:followers()
  local followers = {}
  for _, win in ipairs(ui.windows(self.buf)) do
    -- Another question must not slide under a cursor that was about to answer this one.
    local under = self.items[1] and self:item_at(vim.fn.line(".", win) - 1)
    local displaced = under and under.kind == "question" and under.removed
    followers[win] = (self.cleared or displaced or is_at_bottom(win)) or nil
  end
  return followers
end

function View:draw()
  if not (self.buf and api.nvim_buf_is_loaded(self.buf)) then
    return
  end
  local followers = self:followers()
  vim.bo[self.buf].modifiable = true
  if self.cleared then
    api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
    api.nvim_buf_set_lines(self.buf, 0, -1, true, {})
  end
  local row, kept = 0, {}
  for _, item in ipairs(self.items) do
    item.row = row
    if self.cleared then
      item.height, item.styled = 0, {}
    end
    if item.stale or self.cleared then
      self:draw_item(item)
    end
    if item.stale then
      self.draw_soon()
    end
    row = row + item.height
    kept[#kept + 1] = not item.removed and item or nil
  end
  vim.bo[self.buf].modifiable = false

  local anchor = self.anchor
  self.items, self.cleared, self.anchor = kept, nil, nil
  for _, win in ipairs(ui.windows(self.buf)) do
    if followers[win] then
      self:scroll_to_end(win)
    elseif anchor and vim.fn.line("w0", win) == 1 then
      api.nvim_win_call(win, function()
        vim.fn.winrestview({ lnum = anchor.row + 1, topline = math.max(2, anchor.row - 1) })
      end)
    end
  end
  self:paint()
end

---@param item margent.Item
---@param first integer
---@param last integer
---@return table<integer, margent.Style>
local function styles_of(item, first, last)
  if item.markdown then
    return markdown.styles(item.markdown, first, last)
  end
  local styles = {}
  for index = first, last do
    local style, column = {}, 0
    for _, chunk in ipairs(item.chunks[index]) do
      style[#style + 1] = chunk[2] and { column, column + #chunk[1], chunk[2] } or nil
      column = column + #chunk[1]
    end
    styles[index] = style
  end
  return styles
end

---@private
---@param item margent.Item
---@param first integer
---@param last integer
function View:paint_item(item, first, last)
  while first <= last and item.styled[first] do
    first = first + 1
  end
  while first <= last and item.styled[last] do
    last = last - 1
  end
  for index, style in pairs(styles_of(item, first, last)) do
    local row = item.row + item.gap + index - 1
    if not item.styled[index] then
      item.styled[index] = true
      if style.background then
        api.nvim_buf_set_extmark(self.buf, namespace, row, 0, { line_hl_group = style.background })
      end
      for _, span in ipairs(style) do
        local mark = { end_col = span[2], hl_group = span[3], conceal = span.conceal and "", strict = false }
        api.nvim_buf_set_extmark(self.buf, namespace, row, span[1], mark)
      end
    end
  end
end

---Styles the lines that are in sight and have no style yet.
function View:paint()
  for _, win in ipairs(ui.windows(self.buf)) do
    local top = vim.fn.line("w0", win) - 1
    local bottom = top + api.nvim_win_get_height(win)
    for _, item in ipairs(self.items) do
      local start = item.row + item.gap
      if item.height > 0 and start <= bottom and item.row + item.height > top then
        self:paint_item(item, math.max(top - start + 1, 1), math.min(bottom - start + 1, #item.lines))
      end
    end
  end
end

return View
