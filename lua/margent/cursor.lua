-- Where the user is, for the model: the file window that they were last in, and what they selected there.
local ui = require("margent.ui")

local api = vim.api

local M = {}

local SELECTION_LINES = 200
local SELECTION_BYTES = 2560

---@type integer?
local last_window
---A selection stands until the cursor or the text moves, or one prompt has carried it.
---@type { place: table, from: integer[], to: integer[], kind: string }?
local selected

---@param win integer
---@return table
local function place_of(win)
  local buf = api.nvim_win_get_buf(win)
  return { win, buf, api.nvim_buf_get_changedtick(buf), api.nvim_win_get_cursor(win)[1] }
end

---@param win? integer
---@return boolean
local function shows_file(win)
  return win ~= nil and win ~= 0 and api.nvim_win_is_valid(win) and ui.is_file(api.nvim_win_get_buf(win))
end

local function note_selection()
  local win, kind = api.nvim_get_current_win(), vim.fn.mode()
  if kind:find("^[vV\22]") and shows_file(win) then
    selected = { place = place_of(win), from = vim.fn.getpos("v"), to = vim.fn.getpos("."), kind = kind }
  end
end

local group = api.nvim_create_augroup("margent.cursor", {})
api.nvim_create_autocmd("WinLeave", {
  group = group,
  callback = function()
    last_window = shows_file(api.nvim_get_current_win()) and api.nvim_get_current_win() or last_window
  end,
})
api.nvim_create_autocmd("ModeChanged", {
  group = group,
  pattern = "[vV\22]:*",
  callback = function()
    local win, from, to = api.nvim_get_current_win(), vim.fn.getpos("'<"), vim.fn.getpos("'>")
    -- A selection that goes to the command line becomes that command's range.
    local stands = shows_file(win) and vim.fn.mode() == "n" and from[2] > 0
    selected = stands and { place = place_of(win), from = from, to = to, kind = vim.fn.visualmode() } or nil
  end,
})
api.nvim_create_autocmd("CmdlineLeave", {
  group = group,
  pattern = ":",
  callback = function()
    selected = not vim.startswith(vim.fn.getcmdline(), "'<,'>") and selected or nil
  end,
})

---@param win integer
---@return margent.Selection?
local function take_selection(win)
  local selection = selected
  selected = nil
  if not (selection and vim.deep_equal(selection.place, place_of(win))) then
    return nil
  end
  local from, to = selection.from, selection.to
  if from[2] > to[2] then
    from, to = to, from
  end
  local last = math.min(to[2], vim.fn.line("$", win))
  local text = api.nvim_win_call(win, function()
    local through = math.min(last, from[2] + SELECTION_LINES)
    local column = math.min(through == to[2] and to[3] or math.huge, vim.fn.col({ through, "$" }))
    local start = { 0, from[2], math.min(from[3], vim.fn.col({ from[2], "$" })), 0 }
    return table.concat(vim.fn.getregion(start, { 0, through, column, 0 }, { type = selection.kind }), "\n")
  end)
  if #text > SELECTION_BYTES then
    text = text:sub(1, SELECTION_BYTES + vim.str_utf_end(text, SELECTION_BYTES))
  end
  return { startLine = from[2], endLine = last, text = text }
end

---@return margent.Cursor?
function M.take()
  note_selection()
  local windows = { api.nvim_get_current_win(), last_window or 0, vim.fn.win_getid(vim.fn.winnr("#")) }
  local win = vim.iter(windows):find(shows_file)
  return win
    and {
      path = api.nvim_buf_get_name(api.nvim_win_get_buf(win)),
      line = api.nvim_win_get_cursor(win)[1],
      selection = take_selection(win),
    }
end

return M
