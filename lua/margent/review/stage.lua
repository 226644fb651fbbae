-- Puts one review at a time on the screen, and moves among the files that wait.
local List = require("margent.review.list")
local Overlay = require("margent.review.overlay")
local Tab = require("margent.review.tab")
local config = require("margent.config")
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api

local BATCH_DRAW_MS = 50

---A window that was made just now, as a quickfix jump may do.
---@type integer?
local fresh_window
api.nvim_create_autocmd("WinNew", {
  group = api.nvim_create_augroup("margent.stage", {}),
  callback = function()
    fresh_window = api.nvim_get_current_win()
    vim.schedule(function()
      fresh_window = nil
    end)
  end,
})

---@alias margent.ReviewView "split"|"inline"

---@class margent.Stage
---@field current? margent.Review
---@field private draw_soon function
---@field private waiting fun(): margent.Review[]
---@field private list margent.ReviewList
---@field private layout? margent.ReviewTab|margent.ReviewOverlay
---@field private chosen_view? margent.ReviewView The user's last switch, which holds for later files.
---@field private warning? integer The window that shows the question's warning.
local Stage = {}
Stage.__index = Stage

---@param waiting fun(): margent.Review[] The unanswered reviews, oldest first.
---@return margent.Stage
function Stage.new(waiting)
  local self = setmetatable({ waiting = waiting, list = List.new() }, Stage)
  self.draw_soon = loop.coalesce(BATCH_DRAW_MS, function()
    self:draw()
  end)
  return self
end

---@return boolean
function Stage:is_current()
  return self.layout ~= nil and self.layout:is_current()
end

---The window that an inline view should cover. One file of several gets none, as the list needs a tab page.
---@private
---@param review margent.Review
---@return integer?
function Stage:window_to_cover(review)
  local file = ui.buffer_of(review.path)
  local here = api.nvim_get_current_win()
  local win = file and (api.nvim_win_get_buf(here) == file and here or vim.fn.bufwinid(file))
  return win ~= -1 and #self.waiting() == 1 and win or nil
end

---Jumps into a review.
---@param review margent.Review
---@param view? margent.ReviewView
function Stage:show(review, view)
  local rebuilt = review:prepare()
  if self.current == review and not view and not rebuilt and self.layout:is_whole() then
    return self.layout:focus()
  end
  local natural = review:natural_view()
  view = view or natural and (review.view or natural) or self.chosen_view or config.get().review
  local texts, tab = review:texts(), getmetatable(self.layout) == Tab and self.layout or nil
  local stays = tab and tab:is_usable() and (view == "split" or self.current ~= review or #self.waiting() > 1)
  if not stays then
    self:leave()
  end
  self.current = review
  local covered = not stays and view == "inline" and self:window_to_cover(review)
  if covered then
    self.layout = Overlay.open(covered, texts.after, function()
      return self.current == review and self:leave()
    end)
  else
    self.layout = self.layout or Tab.open(texts.after)
    self.layout:show(texts.after, view == "split" and texts.before or nil)
  end
  if #self.waiting() > 1 and not stays then
    self.list:open(self.waiting(), review)
  end
  review:enter(view)
  self:draw()
end

---@param review margent.Review
function Stage:switch_view(review)
  local view = review.view == "split" and "inline" or "split"
  local row = review:proposal_row()
  self.chosen_view = not review:natural_view() and view or self.chosen_view
  self:show(review, view)
  review:texts():go_to(row)
end

---A warning is shown in full, over the foot of the proposal, as accepting here answers it too.
---@private
function Stage:draw_warning()
  if self.warning and api.nvim_win_is_valid(self.warning) then
    pcall(api.nvim_win_close, self.warning, true)
  end
  local detail = self.current and self.current.question.detail
  local win = detail and ui.windows(self.current:texts().after)[1]
  if not (detail and win) then
    return
  end
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = "wipe"
  api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(detail, "\n"))
  local width, height = api.nvim_win_get_width(win), vim.fn.winheight(win)
  local place =
    { relative = "win", win = win, anchor = "SW", row = height, col = 0, width = width, height = 1 }
  local look = { style = "minimal", border = "none", focusable = false, noautocmd = true, zindex = 11 }
  self.warning = api.nvim_open_win(buf, false, vim.tbl_extend("error", place, look))
  ui.set_local(self.warning, { wrap = true, linebreak = true, winhighlight = "NormalFloat:MargentWarning" })
  api.nvim_win_set_height(self.warning, math.min(api.nvim_win_text_height(self.warning, {}).all, height))
end

---Redraws what depends on the other reviews, or on the windows' sizes.
function Stage:draw()
  local waiting = self.waiting()
  self.list:update(waiting, self.current)
  if self.current then
    self.current:draw_bars(#waiting)
  end
  self:draw_warning()
end

---Closes the windows, and leaves the question open.
---@param was_current? boolean
function Stage:leave(was_current)
  local layout = self.layout
  self.layout, self.current = nil, nil
  self:draw_warning()
  if layout then
    layout:close(was_current)
  end
end

---Leaves once the user has closed one of the windows, or put something else in it.
function Stage:check_soon()
  local layout, was_current = self.layout, self:is_current()
  loop.run(function()
    -- A jump to another proposal is dealt with first.
    loop.run(function()
      if layout and layout == self.layout and not layout:is_whole() then
        self:leave(was_current)
      end
    end)
  end)
end

---Turns a jump to a proposal's buffer, as from the quickfix list, into its review.
---@param review margent.Review
function Stage:follow_jump(review)
  local win, buf = api.nvim_get_current_win(), review:texts().after
  local is_fresh = win == fresh_window
  loop.run(function()
    local is_staged = self.layout ~= nil and self.layout:has(win)
    if not api.nvim_win_is_valid(win) or api.nvim_win_get_buf(win) ~= buf or review.closed then
      return
    elseif is_staged and self.current == review then
      return
    elseif not is_staged then
      api.nvim_set_current_win(win)
      local previous = vim.fn.bufnr("#")
      if not is_fresh and previous > 0 and not vim.b[previous].margent_review then
        vim.cmd.buffer({ previous, mods = { keepalt = true, keepjumps = true } })
      else
        pcall(api.nvim_win_close, win, true)
      end
    end
    self:show(review)
  end)
end

---@param steps integer How many files on, or back when negative.
function Stage:move(steps)
  local waiting = self.waiting()
  local index = vim.iter(ipairs(waiting)):find(function(_, review)
    return review == self.current
  end)
  if #waiting < (index and 2 or 1) then
    return ui.notify(index and "No other file waits" or "No change waits")
  end
  self:show(waiting[((index or steps > 0 and 0 or 1) + steps - 1) % #waiting + 1])
end

function Stage:open_list()
  if #self.waiting() == 0 then
    return ui.notify("No change waits")
  end
  api.nvim_set_current_win(self.list:open(self.waiting(), self.current))
end

---Takes a review that is over off the screen. A user who was in it goes on to the next.
---@param review margent.Review
---@param following? margent.Review
function Stage:remove(review, following)
  if self.current == review and following and self:is_current() and vim.fn.getcmdwintype() == "" then
    self:show(following)
  elseif self.current == review then
    self:leave()
  elseif self.waiting()[1] then
    -- A whole batch may be going, and each draw makes the list again.
    return self.draw_soon()
  end
  self:draw()
end

return Stage
