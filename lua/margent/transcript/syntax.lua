-- Highlights pieces of text. Code uses Vim's syntax files: they cover every language as installed, and
-- load in milliseconds, where compiling a language's tree-sitter query would stall a streaming reply.
local api = vim.api

local M = {}

---A range of bytes in a line, and its highlight group.
---@alias margent.Span { [1]: integer, [2]: integer, [3]: string?, conceal: boolean? }

---@class margent.Style
---@field [integer] margent.Span
---@field background? string

-- The stock query hides link targets, and the brackets of `list[0]`.
local INLINE_QUERY = [[
  (code_span) @markup.raw
  (emphasis) @markup.italic
  (strong_emphasis) @markup.strong
  [(code_span_delimiter) (emphasis_delimiter)] @conceal
  (inline_link (link_text) @markup.link.label)
  [(link_destination) (uri_autolink)] @markup.link.url
]]

---@type vim.treesitter.Query?
local inline_query

---Loads tree-sitter, which would otherwise add to the first frame of the first reply.
---@return vim.treesitter.Query
function M.preload()
  inline_query = inline_query or vim.treesitter.query.parse("markdown_inline", INLINE_QUERY)
  return inline_query
end

---@param line string
---@return margent.Style
function M.inline(line)
  local style = {}
  if line:find("[`*_<%]]") then
    local query = M.preload()
    local tree = vim.treesitter.get_string_parser(line, "markdown_inline"):parse()[1]
    for id, node in query:iter_captures(tree:root(), line) do
      local _, from, _, to = node:range()
      local name = query.captures[id]
      table.insert(style, name == "conceal" and { from, to, conceal = true } or { from, to, "@" .. name })
    end
  end
  return style
end

---@param line string
---@param number integer
---@return margent.Style
local function read_syntax(line, number)
  local style, id, column = {}, nil, line:find("%S")
  while column do
    -- Asking once a word is several times cheaper than once a byte.
    local _, word_end = line:find("^[%w_\128-\255]+", column)
    local previous = id
    id, word_end = vim.fn.synID(number, column, 1), word_end or column
    if id ~= 0 and id == previous then
      style[#style][2] = word_end
    elseif id ~= 0 then
      table.insert(style, { column - 1, word_end, vim.fn.synIDattr(id, "name") })
    end
    column = line:find("%S", word_end + 1)
  end
  return style
end

---@param filetype? string
---@return boolean
local function has_syntax(filetype)
  return filetype ~= nil and api.nvim_get_runtime_file("syntax/" .. filetype .. ".{vim,lua}", false)[1] ~= nil
end

---A hidden buffer for each language, or false where there is no syntax file.
---@type table<string, integer|false>
local buffers = {}

---@param language string A file type or an extension.
---@return integer|false
local function buffer_for(language)
  local buf = buffers[language]
  if buf == nil or (buf and not api.nvim_buf_is_loaded(buf)) then
    local filetype = has_syntax(language) and language
      or vim.filetype.match({ filename = "code." .. language })
    buf = has_syntax(filetype) and api.nvim_create_buf(false, true)
    if buf then
      vim.bo[buf].undolevels = -1
      vim.bo[buf].syntax = assert(filetype)
    end
    buffers[language] = buf
  end
  return buf
end

---Styles lines `first` to `last` of a piece of code.
---@param lines string[]
---@param language string
---@param first integer
---@param last integer
---@return table<integer, margent.Style>
function M.code(lines, language, first, last)
  local buf, styles = language ~= "" and first <= last and buffer_for(language:lower()), {}
  if buf then
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    api.nvim_buf_call(buf, function()
      for number = first, last do
        styles[number] = read_syntax(lines[number], number)
      end
    end)
  end
  return styles
end

return M
