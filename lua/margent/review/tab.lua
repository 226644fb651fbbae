-- A review's tab page. Having its own leaves the user's windows, and any diff among them, alone.
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

---@class margent.ReviewTab
---@field private page integer
---@field private windows table<integer, integer> The buffer that each window was opened for.
---@field private origin integer
---@field private sizes string A command that gives the origin's tab page its window sizes back.
---@field private shape table What must be unchanged for that to hold.
local Tab = {}
Tab.__index = Tab

---@return table
local function shape()
  return { vim.o.lines, vim.o.columns, vim.fn.tabpagenr("$"), vim.fn.winlayout() }
end

---@param before integer
---@param after integer
---@return margent.ReviewTab
function Tab.open(before, after)
  local self = setmetatable({}, Tab)
  self.origin, self.sizes, self.shape = api.nvim_get_current_win(), vim.fn.winrestcmd(), shape()
  ui.stop_insert()
  vim.cmd.sbuffer({ after, mods = { tab = vim.fn.tabpagenr(), keepalt = true } })
  local right = api.nvim_get_current_win()
  local left = api.nvim_open_win(before, false, { split = "left", win = right })
  self.page, self.windows = api.nvim_get_current_tabpage(), { [left] = before, [right] = after }
  for win in pairs(self.windows) do
    api.nvim_win_call(win, vim.cmd.diffthis)
    ui.set_local(win, { signcolumn = "yes:1", foldcolumn = "0", spell = false })
  end
  return self
end

---@private
---@param win integer
---@return boolean
function Tab:owns(win)
  return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == self.windows[win]
end

---@return boolean
function Tab:is_whole()
  return vim.iter(pairs(self.windows)):all(function(win)
    return self:owns(win)
  end)
end

---@param buf integer
function Tab:focus(buf)
  ui.stop_insert()
  for win, shown in pairs(self.windows) do
    if shown == buf then
      api.nvim_set_current_win(win)
    end
  end
end

---A panel that was opened beside the review would otherwise keep the tab page alive.
---@private
function Tab:close_leftover_panel()
  local left = api.nvim_tabpage_is_valid(self.page) and api.nvim_tabpage_list_wins(self.page) or {}
  local only_panel = vim.iter(left):all(function(win)
    return vim.b[api.nvim_win_get_buf(win)].margent_root ~= nil
  end)
  for _, win in ipairs(only_panel and left or {}) do
    pcall(api.nvim_win_close, win, true)
  end
end

---Closes the review's windows, and goes back if that leaves the user nowhere.
---@param was_current? boolean The user was in the tab page, which may be gone already.
function Tab:close(was_current)
  loop.outside_cmdwin(function()
    was_current = was_current or api.nvim_get_current_tabpage() == self.page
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
    self:close_leftover_panel()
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
