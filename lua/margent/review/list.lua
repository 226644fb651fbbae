-- The waiting changes as a quickfix list. It is made only once the user turns to them, and then gives way
-- to the list that they had.
local bars = require("margent.review.bars")
local ui = require("margent.ui")

local api = vim.api

local MAX_HEIGHT = 6

---@class margent.ReviewList
---@field private id? integer
---@field private previous? integer The id of the user's own list.
---@field private win? integer A quickfix window that this opened.
local List = {}
List.__index = List

---@return margent.ReviewList
function List.new()
  return setmetatable({}, List)
end

---@param id? integer
---@return integer? number Its place in the stack of lists, if it is still there.
local function number_of(id)
  local number = id and id ~= 0 and vim.fn.getqflist({ id = id, nr = 0 }).nr or 0
  return number > 0 and number or nil
end

---@param review margent.Review
---@return vim.quickfix.entry
local function entry_of(review)
  local state, detail = review:state(), review.question.detail
  local added, removed = 0, 0
  for _, hunk in ipairs(state.hunks) do
    added, removed = added + hunk.afterLines, removed + hunk.beforeLines
  end
  local parts = { state.op ~= "modify" and state.op or nil }
  if not bars.is_whole_file(state) then
    table.insert(parts, ("%s left +%d -%d"):format(ui.count(#state.hunks, "hunk"), added, removed))
  end
  parts[#parts + 1] = detail and vim.fn.strtrans(detail)
  local buf = review:texts().after
  return {
    bufnr = api.nvim_buf_is_valid(buf) and buf or nil,
    module = vim.fn.strtrans(bars.name(state)),
    lnum = state.hunks[1] and state.hunks[1].afterStart + 1 or 1,
    text = table.concat(parts, ", "),
    type = detail and "W" or nil,
  }
end

---@param reviews margent.Review[]
---@return string
function List.summary(reviews)
  local hunks = 0
  for _, review in ipairs(reviews) do
    hunks = hunks + #review:state().hunks
  end
  return ("%s, %s left"):format(ui.count(#reviews, "file"), ui.count(hunks, "hunk"))
end

---@private
---@return boolean
function List:is_current()
  return self.id == vim.fn.getqflist({ id = 0 }).id
end

---Brings the list up to date, if there is one.
---@param reviews margent.Review[]
---@param current? margent.Review
function List:update(reviews, current)
  if not number_of(self.id) then
    return
  end
  local index = vim.iter(ipairs(reviews)):find(function(_, review)
    return review == current
  end)
  local title = "Margent: " .. List.summary(reviews)
  vim.fn.setqflist(
    {},
    "r",
    { id = self.id, title = title, items = vim.tbl_map(entry_of, reviews), idx = index }
  )
  if #reviews == 0 then
    self:close_window()
    if self:is_current() and number_of(self.previous) then
      vim.cmd("silent " .. number_of(self.previous) .. "chistory")
    end
  end
end

---Makes this the current list, and shows it in this tab page without moving there.
---@param reviews margent.Review[]
---@param current? margent.Review
---@return integer win
function List:open(reviews, current)
  if not self:is_current() then
    self.previous = vim.fn.getqflist({ id = 0 }).id
    if number_of(self.id) then
      vim.cmd("silent " .. number_of(self.id) .. "chistory")
    else
      vim.fn.setqflist({}, " ", { nr = "$", items = {} })
      self.id = vim.fn.getqflist({ id = 0 }).id
    end
  end
  self:update(reviews, current)
  if vim.fn.getqflist({ winid = 0 }).winid == 0 then
    local from = api.nvim_get_current_win()
    self:close_window()
    local rows = math.min(#reviews, MAX_HEIGHT, math.ceil(vim.o.lines / 6))
    vim.cmd.copen({ count = rows + (vim.go.winbar == "" and 0 or 1), mods = { split = "botright" } })
    self.win = api.nvim_get_current_win()
    api.nvim_set_current_win(from)
  end
  return vim.fn.getqflist({ winid = 0 }).winid
end

---@private
function List:close_window()
  if self.win and api.nvim_win_is_valid(self.win) and vim.fn.win_gettype(self.win) == "quickfix" then
    pcall(api.nvim_win_close, self.win, true)
  end
  self.win = nil
end

return List
