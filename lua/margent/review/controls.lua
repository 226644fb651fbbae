-- The keys of a review's two buffers.
local bars = require("margent.review.bars")
local keys = require("margent.keys")

local api = vim.api
local comment_namespace = api.nvim_create_namespace("margent.comments")

local M = {}

---@param steps margent.Steps
---@param side margent.Side
---@return margent.Place
local function here(steps, side)
  if vim.fn.mode() == "n" then
    return steps:place(side, vim.fn.line(".") - 1)
  end
  local from, to = vim.fn.line("v") - 1, vim.fn.line(".") - 1
  vim.cmd("normal! \27")
  api.nvim_win_set_cursor(0, { math.min(from, to) + 1, 0 })
  return steps:place(side, math.min(from, to), math.max(from, to))
end

---@param steps margent.Steps
---@param action margent.ReviewAction
---@param place margent.Place
---@param reason string
local function explain(steps, action, place, reason)
  local function show_comment()
    local text = { { "« " .. vim.fn.strtrans(reason), "MargentInfo" } }
    -- A decision replaces the hunk's lines, which would push the mark below them.
    local mark = { virt_text = text, right_gravity = false }
    api.nvim_buf_set_extmark(steps.texts[place.side], comment_namespace, steps:rows(place), 0, mark)
  end
  if reason ~= "" or action ~= "comment" then
    local done = action == "comment" and show_comment or nil
    steps:push({ action = action, place = place, comment = reason ~= "" and reason or nil, done = done })
  end
end

---@param steps margent.Steps
---@param side margent.Side
---@param direction 1|-1
local function move_to_hunk(steps, side, direction)
  local cursor, count = api.nvim_win_get_cursor(0), vim.v.count1
  -- `ga]c` is a habit from plain diff mode. The decision has made that move already.
  if direction == 1 and vim.deep_equal(cursor, steps.arrived_at) then
    count = count - 1
  end
  steps.arrived_at = nil
  local hunks, row = steps.state.hunks, cursor[1] - 1
  for index = direction == 1 and 1 or #hunks, direction == 1 and #hunks or 1, direction do
    local first = steps.texts:rows(hunks[index], side)
    if count > 0 and (first - row) * direction > 0 then
      steps.texts:go_to(first)
      count = count - 1
    end
  end
end

---@param review margent.Review
---@param steps margent.Steps
---@param side margent.Side
function M.bind(review, steps, side)
  local host = review.host
  ---@param action margent.ReviewAction
  ---@return function
  local function step(action)
    return function()
      steps:push({ action = action })
    end
  end
  ---@param action "accept"|"reject"
  ---@return function
  local function decide(action)
    return function()
      local whole = bars.is_whole_file(steps.state) and not steps.texts:is_edited()
      local place = here(steps, side)
      steps:push(whole and { action = action .. "_rest" } or { action = action, place = place })
    end
  end
  ---@param prompt string
  ---@param action? margent.ReviewAction Without one, the whole change is refused.
  ---@return function
  local function with_reason(prompt, action)
    return function()
      local place = here(steps, side)
      vim.ui.input({ prompt = prompt, default = steps.unsent }, function(reason)
        steps.unsent = nil
        if not reason or review.closed or not steps.texts:is_loaded() then
          return
        elseif not action or (action == "reject" and bars.is_whole_file(steps.state)) then
          host.on_refuse(reason)
        else
          explain(steps, action, place, reason)
        end
      end)
    end
  end
  ---@param action function
  ---@param ... any
  ---@return function
  local function with(action, ...)
    local arguments = { ... }
    return function()
      action(unpack(arguments))
    end
  end
  ---@param direction 1|-1
  ---@return function
  local function move_to_file(direction)
    return function()
      host.stage:move(direction * vim.v.count1)
    end
  end
  local both = { "n", "x" }
  keys.bind(steps.texts[side], {
    { "accept", "Accept the hunk, or the selected lines", decide("accept"), modes = both },
    { "reject", "Reject the hunk, or the selected lines", decide("reject"), modes = both },
    { "accept_rest", "Accept the rest of this file, and finish it", step("accept_rest") },
    { "reject_rest", "Reject the rest of this file, and finish it", step("reject_rest") },
    { "reject_why", "Reject the hunk, and say why", with_reason("Why reject it? ", "reject"), modes = both },
    { "refuse_why", "Refuse the whole change, and say why", with_reason("Why refuse the change? ") },
    { "comment", "Comment on the hunk", with_reason("Comment: ", "comment") },
    { "undo_decision", "Take back the last decision", step("undo") },
    { "next_hunk", "Next hunk", with(move_to_hunk, steps, side, 1) },
    { "previous_hunk", "Previous hunk", with(move_to_hunk, steps, side, -1) },
    { "next_file", "Next file", move_to_file(1) },
    { "previous_file", "Previous file", move_to_file(-1) },
    { "accept_all", "Accept what is left of every file", with(host.on_all, true) },
    { "reject_all", "Reject what is left of every file", with(host.on_all, false) },
    {
      "switch_view",
      "Switch between the split and the inline view",
      with(host.stage.switch_view, host.stage, review),
    },
  })
end

return M
