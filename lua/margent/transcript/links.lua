-- File references in the transcript.
local M = {}

---@param root string
---@param path string
---@return string?
function M.resolve(root, path)
  path = vim.fs.normalize(path, { expand_env = false })
  local full = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(root, path)
  return vim.fn.filereadable(full) == 1 and full or nil
end

---What may be a reference at a column, longest first: a link's target, quoted text, then a word.
---@param line string
---@param column integer From 1.
---@return string[]
local function candidates(line, column)
  local found = {}
  for _, pattern in ipairs({ "()%[[^%]]*%]%(([^)]+)%)()", "()`([^`]+)`()", "()([^%s`'\"()<>,;*|]+)()" }) do
    for from, text, to in line:gmatch(pattern) do
      if from <= column and column < to then
        table.insert(found, text)
      end
    end
  end
  return found
end

---The existing file named at a column, as `path`, `path:12`, `path#L12` or `@path`.
---@param root string
---@param line string
---@param column integer From 1.
---@return margent.Location?
function M.at(root, line, column)
  for _, text in ipairs(candidates(line, column)) do
    local name, number = text:match("^(.-):(%d+)")
    if not name then
      name, number = text:match("^(.-)#L(%d+)")
    end
    name = name or text:gsub("[.:!?]+$", "")
    local path = M.resolve(root, name) or M.resolve(root, (name:gsub("^@", "")))
    if path then
      return { path = path, line = tonumber(number) or 0 }
    end
  end
end

return M
