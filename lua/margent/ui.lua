-- Small pieces that the panel and the review share.
local api = vim.api

local M = {}

for group, link in pairs({
  MargentTitle = "Title",
  MargentUser = "Special",
  MargentMuted = "Comment",
  MargentKey = "Special",
  MargentCode = "CursorLine",
  MargentOk = "DiagnosticOk",
  MargentInfo = "DiagnosticInfo",
  MargentWarning = "DiagnosticWarn",
  MargentError = "DiagnosticError",
  MargentQuestion = "DiagnosticWarn",
  MargentAdded = "Added",
  MargentRemoved = "Removed",
  MargentHunk = "Changed",
  MargentAddedLine = "DiffAdd",
  MargentAddedWord = "DiffText",
  MargentRemovedLine = "DiffDelete",
}) do
  api.nvim_set_hl(0, group, { link = link, default = true })
end
api.nvim_set_hl(0, "MargentRemovedWord", { reverse = true, default = true })

M.LEVELS = { info = vim.log.levels.INFO, warning = vim.log.levels.WARN, error = vim.log.levels.ERROR }

---A piece of text and its highlight group.
---@alias margent.Chunk { [1]: string, [2]: string? }

---@param text string
---@param width integer
---@return string
function M.truncate(text, width)
  text = vim.fn.strtrans(text)
  if api.nvim_strwidth(text) <= width then
    return text
  end
  return vim.fn.matchstr(text, ([[^.*\%%<%dv]]):format(math.max(width, 1) + 1)) .. "…"
end

---Shows one line, cut to fit, because a longer one stops the editor at a "Press ENTER" prompt.
---@param message string
---@param level? integer
function M.notify(message, level)
  vim.notify(M.truncate("Margent: " .. message, vim.v.echospace - 1), level)
end

---@param count integer
---@param noun string
---@return string
function M.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---Makes an unlisted buffer named `scheme://name`, or `scheme://2/name` if that is taken.
---@param scheme string
---@param name string
---@return integer buf
function M.scratch(scheme, name)
  local buf = api.nvim_create_buf(false, true)
  local full_name, copy = scheme .. "://" .. name, 1
  while vim.fn.bufexists(full_name) == 1 do
    copy = copy + 1
    full_name = ("%s://%d/%s"):format(scheme, copy, name)
  end
  api.nvim_buf_set_name(buf, full_name)
  return buf
end

---Whether a buffer, loaded or not, stands for a file.
---@param buf integer
---@return boolean
function M.is_file(buf)
  local name = api.nvim_buf_is_valid(buf) and api.nvim_buf_get_name(buf) or ""
  return name ~= "" and vim.bo[buf].buftype == "" and not name:find("^%a[%w+.-]+://")
end

---Finds or adds a file's buffer. A new one gets the short name that :edit would show.
---@param path string
---@return integer
function M.add_file(path)
  local short = vim.fn.fnamemodify(path, ":.")
  -- A leading tilde would mean a home folder.
  return vim.fn.bufadd(vim.startswith(short, "~") and path or short)
end

---The buffer of a file, loaded or not. `bufnr()` would take the path for a pattern.
---@param path string
---@return integer?
function M.buffer_of(path)
  return vim.fn.bufexists(path) == 1 and vim.fn.bufadd(path) or nil
end

---@param buf? integer
function M.wipe(buf)
  if buf and api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, { force = true })
  end
end

---@param buf? integer
---@return integer[]
function M.windows(buf)
  return buf and vim.fn.win_findbuf(buf) or {}
end

---Sets options for the window's present buffer only, so that no other buffer inherits them.
---@param win integer
---@param options table<string, any>
function M.set_local(win, options)
  for name, value in pairs(options) do
    api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
end

---Fills the window bar of each window on `buf` with as many of the segments as fit, in order.
---@param buf? integer
---@param segments margent.Chunk[][]
function M.set_bar(buf, segments)
  for _, win in ipairs(M.windows(buf)) do
    local bar, room = "", api.nvim_win_get_width(win)
    for index, segment in ipairs(segments) do
      local drawn = index == 1 and " " or "  "
      local width = #drawn
      for _, chunk in ipairs(segment) do
        local text = vim.fn.strtrans(chunk[1])
        width = width + api.nvim_strwidth(text)
        drawn = drawn .. (chunk[2] and "%#" .. chunk[2] .. "#" or "") .. text:gsub("%%", "%%%%") .. "%*"
      end
      if segment[1] and (index <= 2 or width <= room) then
        bar, room = bar .. drawn, room - width
      end
    end
    bar = bar .. "%<"
    if vim.wo[win].winbar ~= bar then
      -- A window of one line has no room for a bar.
      pcall(M.set_local, win, { winbar = bar })
    end
  end
end

---Leaves Insert mode ahead of a move to another window.
function M.stop_insert()
  -- :stopinsert acts after the move, and would then strip a fresh line's indent from the other buffer.
  if vim.fn.mode():find("^[iR]") and vim.bo.modifiable then
    vim.cmd("noautocmd normal! i\27")
  end
  vim.cmd.stopinsert()
end

return M
