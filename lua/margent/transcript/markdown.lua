-- Markdown that grows at its end. Appending only tracks code fences; styles are worked out on demand.
local syntax = require("margent.transcript.syntax")

local M = {}

---Code is parsed with this many lines of context, so a long block costs no more than a short one.
local CONTEXT_LINES = 60
local MAX_STYLED_BYTES = 4000
---Neovim lays a whole line out again at each change, so one too long to style is held in pieces while it grows.
local PIECE_BYTES = 500

---@class margent.CodeBlock
---@field fence string
---@field language string
---@field first integer The line of the opening fence.
---@field last? integer The line of the closing fence.

---@class margent.Markdown
---@field lines string[]
---@field blocks table<integer, margent.CodeBlock> The block that each line lies in.
---@field first_piece? integer The lines from this one on are pieces of one unfinished line.

---@return margent.Markdown
function M.new()
  return { lines = { "" }, blocks = {} }
end

---@param line string
---@return string? fence
---@return string info
local function fence_of(line)
  local fence, info = line:match("^%s*(```+)([^`]*)$")
  if not fence then
    fence, info = line:match("^%s*(~~~+)(.*)$")
  end
  return fence, info
end

---@param doc margent.Markdown
local function join_pieces(doc)
  local first = doc.first_piece or #doc.lines
  doc.lines[first], doc.first_piece = table.concat(doc.lines, "", first), nil
  for index = #doc.lines, first + 1, -1 do
    doc.lines[index] = nil
  end
end

---@param doc margent.Markdown
local function cut_last_line(doc)
  local lines = doc.lines
  while #lines[#lines] > (doc.first_piece and PIECE_BYTES or MAX_STYLED_BYTES) do
    local line, index = lines[#lines], #lines
    local cut = line:sub(1, PIECE_BYTES):match("^.* ()") or PIECE_BYTES + vim.str_utf_start(line, PIECE_BYTES)
    lines[index], lines[index + 1] = line:sub(1, cut - 1), line:sub(cut)
    doc.blocks[index + 1], doc.first_piece = doc.blocks[index], doc.first_piece or index
  end
end

---@param doc margent.Markdown
---@param text string
---@param is_last? boolean No more text will follow.
---@return integer changed The first line whose text changed.
---@return integer restyled The first line whose style may have.
function M.append(doc, text, is_last)
  if is_last or text:find("\n", 1, true) then
    join_pieces(doc)
  end
  local lines, blocks = doc.lines, doc.blocks
  local changed = #lines
  local restyled = changed
  vim.list_extend(lines, vim.split(table.remove(lines) .. text, "\r?\n"))

  local block = blocks[changed - 1] ---@type margent.CodeBlock?
  if block and block.last == changed then
    block.last = nil
  end
  for index = changed, doc.first_piece and 0 or #lines do
    local fence, info = fence_of(lines[index])
    if not block or block.last then
      block = fence and { fence = fence, language = info:match("[%w_+#-]+") or "", first = index }
    elseif fence and vim.startswith(fence, block.fence) and not info:find("%S") then
      -- Code parses differently once it is whole.
      block.last, restyled = index, math.min(restyled, block.first)
    end
    blocks[index] = block
  end
  if not is_last then
    cut_last_line(doc)
  end
  return changed, restyled
end

---@param line string
---@return margent.Style
local function prose_style(line)
  if line:find("^#+ ") then
    return { { 0, #line, "@markup.heading" } }
  elseif line:find("^%s*[-*_][-*_ ][-*_ ]+$") or line:find("^%s*|[-:| ]+$") then
    return { { 0, #line, "MargentMuted" } }
  end
  local style = #line <= MAX_STYLED_BYTES and syntax.inline(line) or {}
  local marker = line:match("^%s*[-*+] ") or line:match("^%s*%d+[.)] ") or line:match("^%s*>[> ]*")
  if marker then
    table.insert(style, { 0, #marker, "@markup.list" })
  end
  return style
end

---@param doc margent.Markdown
---@param block margent.CodeBlock
---@param first integer
---@param last integer
---@param styles table<integer, margent.Style>
local function style_code(doc, block, first, last, styles)
  local from = math.max(block.first + 1, first - CONTEXT_LINES)
  local to = math.min(block.last and block.last - 1 or #doc.lines, last + CONTEXT_LINES)
  local code = {}
  for index = from, to do
    table.insert(code, #doc.lines[index] <= MAX_STYLED_BYTES and doc.lines[index] or "")
  end
  local found =
    syntax.code(code, block.language, math.max(first, from) - from + 1, math.min(last, to) - from + 1)
  for index = first, last do
    local style = found[index - from + 1] or {}
    if index == block.first or index == block.last then
      local line = doc.lines[index]
      style = { { 0, #line:match("^%s*[`~]+"), conceal = true }, { 0, #line, "MargentMuted" } }
    end
    style.background = "MargentCode"
    styles[index] = style
  end
end

---@param doc margent.Markdown
---@param first integer
---@param last integer
---@return table<integer, margent.Style>
function M.styles(doc, first, last)
  local styles, index = {}, first
  local whole_lines = doc.first_piece and doc.first_piece - 1 or #doc.lines
  while index <= last do
    local block = doc.blocks[index]
    if index > whole_lines then
      styles[index] = { background = block and "MargentCode" }
    elseif block then
      local through = math.min(block.last or last, last, whole_lines)
      style_code(doc, block, index, through, styles)
      index = through
    else
      styles[index] = prose_style(doc.lines[index])
    end
    index = index + 1
  end
  return styles
end

return M
