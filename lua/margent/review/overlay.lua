-- Shows a proposal exactly over its file's window, which keeps its buffer, folds and jumps as they are.
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

---Under the prompts and menus of other plugins.
local ZINDEX = 10

---@class margent.ReviewOverlay
---@field covered integer
---@field private win integer
---@field private buf integer
---@field private group integer
local Overlay = {}
Overlay.__index = Overlay

---@param covered integer
---@return vim.api.keyset.win_config
local function placement(covered)
  local width, height = api.nvim_win_get_width(covered), math.max(vim.fn.winheight(covered), 2)
  return { relative = "win", win = covered, row = 0, col = 0, width = width, height = height }
end

---@param covered integer
---@param buf integer
---@param on_broken function The user went to the window beneath, or closed it.
---@return margent.ReviewOverlay
function Overlay.open(covered, buf, on_broken)
  ui.stop_insert()
  -- A new window takes its options, such as line numbers, from the current one.
  api.nvim_set_current_win(covered)
  local view, options = vim.fn.winsaveview(), {}
  for _, name in ipairs({ "number", "relativenumber", "wrap", "list", "cursorline" }) do
    options[name] = vim.wo[name]
  end
  local config = vim.tbl_extend("error", placement(covered), { zindex = ZINDEX, border = "none" })
  local win = api.nvim_open_win(buf, true, config)
  ui.set_local(win, options)
  ui.set_local(win, { winhighlight = "NormalFloat:Normal", winblend = 0, signcolumn = "yes:1" })
  ui.set_local(win, { foldenable = false, spell = false })
  vim.fn.winrestview(view)

  local self = setmetatable({ covered = covered, win = win, buf = buf }, Overlay)
  self.group = api.nvim_create_augroup("margent.overlay." .. win, {})
  api.nvim_create_autocmd({ "WinResized", "VimResized" }, {
    group = self.group,
    callback = function()
      if self:is_whole() then
        api.nvim_win_set_config(win, placement(covered))
      end
    end,
  })
  api.nvim_create_autocmd({ "WinEnter", "WinClosed" }, {
    group = self.group,
    callback = function(event)
      if event.event == "WinClosed" and tonumber(event.match) == covered then
        loop.run(on_broken)
      elseif event.event == "WinEnter" and api.nvim_get_current_win() == covered then
        -- Nothing may be typed into a window that cannot be seen.
        on_broken()
      end
    end,
  })
  return self
end

---@return boolean
function Overlay:is_whole()
  return api.nvim_win_is_valid(self.win)
    and api.nvim_win_is_valid(self.covered)
    and api.nvim_win_get_buf(self.win) == self.buf
end

---@return boolean
function Overlay:is_current()
  return api.nvim_get_current_win() == self.win
end

---@param win integer
---@return boolean
function Overlay:has(win)
  return win == self.win
end

function Overlay:focus()
  ui.stop_insert()
  api.nvim_set_current_win(self.win)
end

function Overlay:close()
  api.nvim_del_augroup_by_id(self.group)
  loop.outside_cmdwin(function()
    if not api.nvim_win_is_valid(self.win) then
      return
    end
    local shown = api.nvim_win_get_buf(self.win)
    if self:is_current() and api.nvim_win_is_valid(self.covered) then
      local view = vim.fn.winsaveview()
      ui.stop_insert()
      api.nvim_set_current_win(self.covered)
      if not vim.b[shown].margent_root and not vim.wo.winfixbuf then
        -- The user opened a file here, and meant it for the window beneath.
        vim.cmd.buffer({ shown, mods = { hide = true } })
        vim.fn.winrestview(view)
      end
    end
    api.nvim_win_close(self.win, true)
  end)
end

return Overlay
