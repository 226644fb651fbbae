-- Highlights pieces of text, with tree-sitter where there is a parser and else with Vim's syntax files.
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
local NOT_COLOURS = { spell = true, nospell = true, none = true, conceal = true }

---@param line string
---@return margent.Style
function M.inline(line)
  local style = {}
  if line:find("[`*_<%]]") then
    local query = vim.treesitter.query.parse("markdown_inline", INLINE_QUERY)
    local tree = vim.treesitter.get_string_parser(line, "markdown_inline"):parse()[1]
    for id, node in query:iter_captures(tree:root(), line) do
      local _, from, _, to = node:range()
      local name = query.captures[id]
      table.insert(style, name == "conceal" and { from, to, conceal = true } or { from, to, "@" .. name })
    end
  end
  return style
end

---@alias margent.Highlighter fun(lines: string[], first: integer, last: integer): table<integer, margent.Style>

---@param language string
---@return margent.Highlighter?
local function tree_sitter(language)
  local ok, query = pcall(vim.treesitter.query.get, language, "highlights")
  if not ok or not query then
    return nil
  end
  return function(lines, first, last)
    local source, styles = table.concat(lines, "\n"), {}
    local parser = vim.treesitter.get_string_parser(source, language, { injections = { [language] = "" } })
    for id, node in query:iter_captures(parser:parse()[1]:root(), source, first - 1, last) do
      local name = query.captures[id]
      if not NOT_COLOURS[name] and name:sub(1, 1) ~= "_" then
        local from_row, from, to_row, to = node:range()
        for index = math.max(from_row + 1, first), math.min(to_row + 1, last) do
          styles[index] = styles[index] or {}
          table.insert(styles[index], {
            index == from_row + 1 and from or 0,
            index == to_row + 1 and to or #lines[index],
            "@" .. name .. "." .. language,
          })
        end
      end
    end
    return styles
  end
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

---@param filetype string
---@return margent.Highlighter
local function vim_syntax(filetype)
  local buf = -1
  return function(lines, first, last)
    if not api.nvim_buf_is_loaded(buf) then
      buf = api.nvim_create_buf(false, true)
      vim.bo[buf].undolevels = -1
      vim.bo[buf].syntax = filetype
    end
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    local styles = {}
    api.nvim_buf_call(buf, function()
      for number = first, last do
        styles[number] = read_syntax(lines[number], number)
      end
    end)
    return styles
  end
end

---@type table<string, margent.Highlighter|false>
local highlighters = {}

---@param name string A code fence's language: a file type or an extension.
---@return margent.Highlighter|false
local function find_highlighter(name)
  local function has_syntax(filetype)
    return filetype and api.nvim_get_runtime_file("syntax/" .. filetype .. ".{vim,lua}", false)[1] ~= nil
  end
  local filetype = has_syntax(name) and name or vim.filetype.match({ filename = "code." .. name }) or name
  local language = vim.treesitter.language.get_lang(filetype) or filetype
  return tree_sitter(language) or has_syntax(filetype) and vim_syntax(filetype)
end

---Styles lines `first` to `last` of a piece of code.
---@param lines string[]
---@param language string
---@param first integer
---@param last integer
---@return table<integer, margent.Style>
function M.code(lines, language, first, last)
  if language == "" or first > last then
    return {}
  end
  if highlighters[language] == nil then
    highlighters[language] = find_highlighter(language:lower())
  end
  local highlight = highlighters[language]
  return highlight and highlight(lines, first, last) or {}
end

return M
