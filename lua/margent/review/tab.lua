-- The reviews' tab page. Having its own leaves the user's windows, and any diff among them, alone.
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

---@class margent.ReviewTab
---@field private page integer
---@field private right integer The proposal's window.
---@field private left? integer The current text's window, in the split view.
---@field private windows table<integer, integer> The buffer that each window should show.
---@field private origin integer
---@field private sizes string A command that gives the origin's tab page its window sizes back.
---@field private shape table What must be unchanged for that to hold.
local Tab = {}
Tab.__index = Tab

---@return table
local function shape()
  return { vim.o.lines, vim.o.columns, vim.fn.tabpagenr("$"), vim.fn.winlayout() }
end

---@param after integer
---@return margent.ReviewTab
function Tab.open(after)
  local self = setmetatable({}, Tab)
  self.origin, self.sizes, self.shape = api.nvim_get_current_win(), vim.fn.winrestcmd(), shape()
  ui.stop_insert()
  -- With 'switchbuf', :sbuffer could go to a window that a quickfix jump has just given this buffer.
  vim.cmd.split({ mods = { tab = vim.fn.tabpagenr(), keepalt = true } })
  self.page, self.right = api.nvim_get_current_tabpage(), api.nvim_get_current_win()
  vim.wo.winfixbuf = false
  vim.cmd.buffer({ after, mods = { keepalt = true, keepjumps = true } })
  self.windows = { [self.right] = after }
  return self
end

---Whether the tab page can go on to show another review.
---@return boolean
function Tab:is_usable()
  return self:owns(self.right)
end

---Shows a proposal, and moves to it.
---@param after integer
---@param before? integer What to compare it with. Without this the proposal stands alone.
function Tab:show(after, before)
  self:focus()
  vim.cmd.diffoff({ bang = true })
  if self.left and not (before and self:owns(self.left)) then
    if self:owns(self.left) then
      api.nvim_win_close(self.left, true)
    end
    self.left = nil
  end
  api.nvim_win_set_buf(self.right, after)
  self.windows = { [self.right] = after }
  if before then
    self.left = self.left or api.nvim_open_win(before, false, { split = "left", win = self.right })
    api.nvim_win_set_buf(self.left, before)
    self.windows[self.left] = before
  end
  for win in pairs(self.windows) do
    if before then
      api.nvim_win_call(win, vim.cmd.diffthis)
    end
    ui.set_local(win, { signcolumn = "yes:1", foldcolumn = "0", spell = false, foldenable = before ~= nil })
  end
  if before and vim.fn.mode():find("^[iR]") then
    -- Neovim makes no folds in Insert mode, which ends only after the key that led here.
    loop.run(function()
      return self:is_whole() and api.nvim_win_call(self.right, vim.cmd.diffupdate)
    end)
  end
end

---@private
---@param win integer
---@return boolean
function Tab:owns(win)
  return api.nvim_win_is_valid(win) and vim.b[api.nvim_win_get_buf(win)].margent_review ~= nil
end

---@return boolean
function Tab:is_whole()
  return vim.iter(pairs(self.windows)):all(function(win, buf)
    return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == buf
  end)
end

---@param win integer
---@return boolean
function Tab:has(win)
  return self.windows[win] ~= nil
end

function Tab:focus()
  ui.stop_insert()
  api.nvim_set_current_win(self.right)
end

---A panel or a list that was opened beside the review would otherwise keep the tab page alive.
---@private
function Tab:close_leftovers()
  local left = api.nvim_tabpage_is_valid(self.page) and api.nvim_tabpage_list_wins(self.page) or {}
  local only_ours = vim.iter(left):all(function(win)
    return vim.b[api.nvim_win_get_buf(win)].margent_root ~= nil or vim.fn.win_gettype(win) ~= ""
  end)
  for _, win in ipairs(only_ours and left or {}) do
    pcall(api.nvim_win_close, win, true)
  end
end

---Closes the review's windows, and goes back if that leaves the user nowhere.
---@param was_current? boolean The user was in the tab page, which may be gone already.
function Tab:close(was_current)
  loop.outside_cmdwin(function()
    was_current = was_current or self:is_current()
    if self:owns(api.nvim_get_current_win()) then
      -- Otherwise the next keys would be typed into the user's file.
      ui.stop_insert()
    end
    for win in pairs(self.windows) do
      if self:owns(win) and not pcall(api.nvim_win_close, win, true) then
        -- The last window cannot close.
        api.nvim_win_call(win, vim.cmd.diffoff)
        api.nvim_win_set_buf(win, api.nvim_create_buf(true, false))
      end
    end
    self:close_leftovers()
    if was_current and not api.nvim_tabpage_is_valid(self.page) and api.nvim_win_is_valid(self.origin) then
      api.nvim_set_current_win(self.origin)
      -- The tab line came and went, which moves the borders between windows.
      if vim.deep_equal(shape(), self.shape) then
        vim.cmd(self.sizes)
      end
    end
  end)
end

---@return boolean
function Tab:is_current()
  return api.nvim_get_current_tabpage() == self.page
end

return Tab
