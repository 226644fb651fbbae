-- The panel's two windows. It remembers no window: each use finds them by the buffers they show.
local config = require("margent.config")
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

local M = {}

local MIN_WIDTH = 36
local INPUT_HEIGHT = { min = 3, max = 12 }
local BAR_HEIGHT = 1
local OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "1", -- as a margin
  winhighlight = "FoldColumn:Normal",
  statuscolumn = "",
  colorcolumn = "",
  foldenable = false,
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  showbreak = "NONE",
  smoothscroll = true,
  scrolloff = 0,
  fillchars = "eob: ",
  winfixwidth = true,
}

---The window of this tab page that shows `buf`.
---@param buf? integer
---@return integer?
function M.window(buf)
  local win = buf and vim.fn.bufwinid(buf) or -1
  return win ~= -1 and win or nil
end

---@param win integer
---@return boolean
local function is_editor(win)
  return api.nvim_win_get_config(win).relative == "" and vim.bo[api.nvim_win_get_buf(win)].buftype == ""
end

---The window that the user last edited in.
---@param except? integer
---@return integer?
local function last_editor(except)
  local windows = { vim.fn.win_getid(vim.fn.winnr("#")), unpack(api.nvim_tabpage_list_wins(0)) }
  return vim.iter(windows):find(function(win)
    return win ~= 0 and win ~= except and is_editor(win) and not vim.wo[win].winfixbuf
  end)
end

---@return integer
local function width()
  local wanted = config.get().width
  return math.floor(
    wanted >= 1 and wanted or math.max(vim.o.columns * wanted, math.min(MIN_WIDTH, vim.o.columns / 2))
  )
end

---@param buf integer
---@param options vim.api.keyset.win_config
---@return integer
local function split(buf, options)
  local ok, win = pcall(api.nvim_open_win, buf, false, options)
  if ok then
    return win
  end
  -- There is no room to split.
  vim.cmd.sbuffer({ buf, mods = { tab = vim.fn.tabpagenr() } })
  return api.nvim_get_current_win()
end

---@param win integer
---@param options table<string, any> Its own, beside those of both windows.
local function dress(win, options)
  ui.set_local(win, vim.tbl_extend("error", OPTIONS, options))
  -- Unlike options, a variable does not pass to a window that the user splits off.
  vim.w[win].margent_panel = true
  if vim.o.laststatus ~= 3 then
    -- The window bars say it all.
    ui.set_local(win, { statusline = " " })
  end
end

---Opens whichever of the two windows this tab page lacks.
---@param transcript integer
---@param input integer
---@return integer? opened The transcript's window, if it is new.
function M.open(transcript, input)
  local top, bottom, opened = M.window(transcript), M.window(input), nil
  if not top then
    local beside = bottom and { split = "above", win = bottom }
      or { split = config.get().side, win = -1, width = width() }
    top = split(transcript, beside)
    dress(top, { conceallevel = 2, concealcursor = "nc" })
    opened = top
  end
  if not M.window(input) then
    bottom = split(input, { split = "below", win = top, height = INPUT_HEIGHT.min + BAR_HEIGHT })
    dress(bottom, { conceallevel = 0, winfixheight = true })
    vim.w[bottom].margent_height = INPUT_HEIGHT.min + BAR_HEIGHT
  end
  return opened
end

---Gives the panel its share of a screen that changed size.
---@param transcript? integer
function M.fit_width(transcript)
  local win = M.window(transcript)
  if win and api.nvim_win_get_width(win) < vim.o.columns then
    api.nvim_win_set_width(win, width())
  end
end

---@param transcript? integer
---@param input? integer
function M.close(transcript, input)
  loop.outside_cmdwin(function()
    for _, buf in pairs({ input, transcript }) do
      local win = M.window(buf)
      if win and not pcall(api.nvim_win_close, win, true) then
        -- The last window cannot close.
        api.nvim_win_set_buf(win, api.nvim_create_buf(true, false))
        ui.set_local(win, { winfixwidth = false, winfixheight = false })
      end
    end
  end)
end

---Closing either window closes the other, unless the user made that the only window.
---@param buf integer
---@param other fun(): integer?
function M.close_together(buf, other)
  api.nvim_create_autocmd("WinClosed", {
    buffer = buf,
    callback = function()
      local sibling = M.window(other())
      loop.run(function()
        if
          sibling
          and sibling == M.window(other())
          and not M.window(buf)
          and vim.fn.winlayout()[1] ~= "leaf"
        then
          pcall(api.nvim_win_close, sibling, true)
        end
      end)
    end,
  })
end

---A file that :edit or a picker opens in the panel's window goes to an editing window instead.
---@param buf integer
function M.pass_files_on(buf)
  ---@param win integer
  local function pass_on(win)
    local file = api.nvim_get_current_buf()
    local is_displaced = win == api.nvim_get_current_win()
      and ui.is_file(file)
      and api.nvim_buf_is_loaded(buf)
    local editor = is_displaced and last_editor(win)
    if not editor then
      return
    end
    local cursor = api.nvim_win_get_cursor(win)
    api.nvim_set_current_win(editor)
    vim.cmd("normal! m'")
    -- With 'nohidden', unsaved work keeps its window.
    if pcall(vim.cmd.buffer, file) then
      api.nvim_win_set_cursor(editor, cursor)
      api.nvim_win_set_buf(win, buf)
    else
      api.nvim_set_current_win(win)
    end
  end
  api.nvim_create_autocmd("BufLeave", {
    buffer = buf,
    callback = function()
      local win = api.nvim_get_current_win()
      if vim.w[win].margent_panel then
        loop.run(function()
          pass_on(win)
        end)
      end
    end,
  })
end

---Makes the input's window as tall as its text, within bounds, unless the user has sized it.
---@param input? integer
function M.fit_input(input)
  local win = M.window(input)
  if not win or api.nvim_win_get_height(win) ~= vim.w[win].margent_height then
    return
  end
  local wanted = api.nvim_win_text_height(win, {}).all
  local limit = math.min(INPUT_HEIGHT.max, math.floor(vim.o.lines / 3))
  local height = math.max(INPUT_HEIGHT.min, math.min(wanted, limit))
  if vim.fn.winheight(win) ~= height then
    api.nvim_win_set_height(win, height + BAR_HEIGHT)
    vim.w[win].margent_height = api.nvim_win_get_height(win)
    if wanted <= height then
      api.nvim_win_call(win, function()
        vim.fn.winrestview({ topline = 1, skipcol = 0 })
      end)
    end
  end
end

---Opens a file in the window that the user last edited in.
---@param location margent.Location A line of 0 leaves the cursor where it is.
function M.show_file(location)
  local buf = ui.add_file(location.path)
  local win = M.window(buf) or last_editor()
  vim.bo[buf].buflisted = true
  api.nvim_set_current_win(
    win or split(buf, { split = config.get().side == "left" and "right" or "left", win = -1 })
  )
  vim.cmd("normal! m'")
  api.nvim_win_set_buf(0, buf)
  if location.line > 0 then
    api.nvim_win_set_cursor(0, { math.min(location.line, api.nvim_buf_line_count(buf)), 0 })
    vim.cmd("normal! ^zv")
  end
end

return M
