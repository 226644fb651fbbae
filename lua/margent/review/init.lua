-- The review of one proposed change: its keys, its window bars, and its life from question to answer.
local Steps = require("margent.review.steps")
local Tab = require("margent.review.tab")
local Texts = require("margent.review.texts")
local keys = require("margent.keys")
local loop = require("margent.loop")
local ui = require("margent.ui")

local api = vim.api
local comment_namespace = api.nvim_create_namespace("margent.comments")

local DRAFT_DELAY_MS = 300
local BASE_LABELS = { create = "New file", modify = "Current", delete = "To delete" }

---What a review needs from the questions that it is one of.
---@class margent.ReviewHost
---@field server margent.Server
---@field on_change fun(state: margent.Change)
---@field on_refuse fun(reason: string)

---@class margent.Review
---@field private host margent.ReviewHost
---@field private question margent.Question
---@field private steps margent.Steps
---@field private tab? margent.ReviewTab
---@field private typed_in? boolean The user has edited the proposal.
---@field private rescued? string The draft, while its buffer is deleted.
---@field private closed? boolean
local Review = {}
Review.__index = Review

---@param question margent.Question
---@param host margent.ReviewHost
---@return margent.Review
function Review.new(question, host)
  local self = setmetatable({ question = question, host = host }, Review)
  self:create_buffers()
  return self
end

---@private
function Review:create_buffers()
  local change = assert(self.question.change)
  local root = self.host.server.root
  local path = vim.fn.isabsolutepath(change.path) == 1 and change.path or vim.fs.joinpath(root, change.path)
  local texts = Texts.new(change, path)
  if self.rescued then
    texts:load(change, self.rescued)
  end
  self.rescued = nil
  self.steps = Steps.new(self.host.server, self.question, texts, function(done)
    self.question.change = self.steps.state
    if done then
      return self:leave()
    end
    self:draw_bars()
    self.host.on_change(self.steps.state)
  end)
  for _, side in ipairs({ "before", "after" }) do
    vim.b[texts[side]].margent_root = root
    self:bind(texts[side], side)
    self:watch_windows(texts[side])
  end
  self:watch_proposal(texts)
end

---@private
---@param buf integer
function Review:watch_windows(buf)
  api.nvim_create_autocmd({ "WinClosed", "BufWinLeave" }, {
    buffer = buf,
    callback = function()
      local tab = self.tab
      local was_current = tab and tab:is_current()
      loop.run(function()
        if tab and tab == self.tab and not tab:is_whole() then
          self:leave(was_current)
        end
      end)
    end,
  })
end

---@private
---@param texts margent.Texts
function Review:watch_proposal(texts)
  local function keep_draft()
    if not self.closed and texts:is_loaded() and texts:is_edited() then
      self.steps:push({})
    end
  end
  local keep_draft_soon = loop.coalesce(DRAFT_DELAY_MS, keep_draft)
  ---@param events string|string[]
  ---@param callback function
  local function on(events, callback)
    api.nvim_create_autocmd(events, { buffer = texts.after, callback = callback })
  end
  on({ "TextChanged", "TextChangedI" }, function()
    self.typed_in = self.typed_in or texts:is_edited()
    keep_draft_soon()
  end)
  on("BufWriteCmd", function(event)
    if event.match ~= api.nvim_buf_get_name(texts.after) then
      return ui.notify("A proposal is written only by accepting it", vim.log.levels.WARN)
    end
    vim.bo[texts.after].modified = false
    keep_draft()
  end)
  on("BufUnload", function()
    self.rescued = texts:draft()
  end)
  on("BufReadCmd", function()
    -- :edit unloads the buffer, and with it the highlighting and the watch on typing.
    texts:load(self.steps.state, self.rescued)
    loop.run(function()
      return not self.closed and self.tab and self:open()
    end)
  end)
end

---@private
---@param buf integer
---@param side margent.Side
function Review:bind(buf, side)
  local steps = self.steps
  local function here()
    if vim.fn.mode() == "n" then
      return steps:place(side, vim.fn.line(".") - 1)
    end
    local from, to = vim.fn.line("v") - 1, vim.fn.line(".") - 1
    vim.cmd("normal! \27")
    api.nvim_win_set_cursor(0, { math.min(from, to) + 1, 0 })
    return steps:place(side, math.min(from, to), math.max(from, to))
  end
  ---@param action margent.ReviewAction
  ---@param placed? boolean
  ---@return function
  local function step(action, placed)
    return function()
      steps:push({ action = action, place = placed and here() or nil })
    end
  end
  ---@param prompt string
  ---@param action? margent.ReviewAction Without one, the whole change is refused.
  ---@return function
  local function with_reason(prompt, action)
    return function()
      local place = here()
      vim.ui.input({ prompt = prompt, default = steps.unsent }, function(reason)
        steps.unsent = nil
        if reason and not self.closed and steps.texts:is_loaded() then
          self:explain(action, place, reason)
        end
      end)
    end
  end
  ---@param direction 1|-1
  ---@return function
  local function move(direction)
    return function()
      self:move(side, direction, vim.v.count1)
    end
  end
  local both = { "n", "x" }
  keys.bind(buf, {
    { "accept", "Accept the hunk, or the selected lines", step("accept", true), modes = both },
    { "reject", "Reject the hunk, or the selected lines", step("reject", true), modes = both },
    { "accept_rest", "Accept all the rest, and finish", step("accept_rest") },
    { "reject_rest", "Reject all the rest, and finish", step("reject_rest") },
    { "reject_why", "Reject the hunk, and say why", with_reason("Why reject it? ", "reject"), modes = both },
    { "refuse_why", "Refuse the whole change, and say why", with_reason("Why refuse the change? ") },
    { "comment", "Comment on the hunk", with_reason("Comment: ", "comment") },
    { "undo_decision", "Take back the last decision", step("undo") },
    { "next_hunk", "Next hunk", move(1) },
    { "previous_hunk", "Previous hunk", move(-1) },
  })
end

---@private
---@param action? margent.ReviewAction
---@param place margent.Place
---@param reason string
function Review:explain(action, place, reason)
  if not action then
    return self.host.on_refuse(reason)
  end
  local function show_comment()
    local mark = { virt_text = { { "« " .. vim.fn.strtrans(reason), "MargentInfo" } } }
    api.nvim_buf_set_extmark(self.steps.texts[place.side], comment_namespace, self.steps:rows(place), 0, mark)
  end
  if reason ~= "" or action ~= "comment" then
    local done = action == "comment" and show_comment or nil
    self.steps:push({ action = action, place = place, comment = reason ~= "" and reason or nil, done = done })
  end
end

---@private
---@param side margent.Side
---@param direction 1|-1
---@param count integer
function Review:move(side, direction, count)
  local steps, cursor = self.steps, api.nvim_win_get_cursor(0)
  -- `ga]c` is a habit from plain diff mode. The decision has made that move already.
  if direction == 1 and vim.deep_equal(cursor, steps.arrived_at) then
    count = count - 1
  end
  steps.arrived_at = nil
  local hunks, row = steps.state.hunks, cursor[1] - 1
  for index = direction == 1 and 1 or #hunks, direction == 1 and #hunks or 1, direction do
    local first = steps.texts:rows(hunks[index], side)
    if count > 0 and (first - row) * direction > 0 then
      api.nvim_win_set_cursor(0, { first + 1, 0 })
      count = count - 1
    end
  end
end

function Review:draw_bars()
  local state, texts = self.steps.state, self.steps.texts
  local decided = ("%d accepted, %d rejected"):format(state.accepted, state.rejected)
  local newline_differs = vim.endswith(state.before, "\n") ~= vim.endswith(state.after, "\n")
  ui.set_bar(texts.before, {
    { { BASE_LABELS[state.op], "MargentTitle" } },
    { { state.path } },
    state.accepted + state.rejected > 0 and { { decided, "MargentMuted" } } or {},
    newline_differs and state.before ~= "" and state.after ~= "" and {
      { "final newline differs", "MargentWarning" },
    } or {},
  })
  local pending, rest = #state.hunks > 0, keys.hint("reject_rest", "rest")
  if rest[1] and keys.key("accept_rest") then
    table.insert(rest, 1, { keys.key("accept_rest") .. "/", "MargentKey" })
  end
  ui.set_bar(texts.after, {
    { { #state.hunks .. " left", "MargentTitle" } },
    pending and keys.hint("accept", "accept") or keys.hint("accept_rest", "finish"),
    pending and keys.hint("reject", "reject") or {},
    keys.hint("help", "keys"),
    pending and rest or {},
    pending and keys.hint("next_hunk", "next") or {},
  })
end

---Jumps into the review.
function Review:open()
  if self.rescued or not self.steps.texts:is_loaded() then
    self:leave()
    self.rescued = self.rescued or self.steps.texts:draft()
    self.steps:abandon()
    self.steps.texts:wipe()
    self:create_buffers()
  end
  local texts = self.steps.texts
  if self.tab and self.tab:is_whole() then
    return self.tab:focus(texts.after)
  end
  self:leave()
  texts:highlight()
  self.tab = Tab.open(texts.before, texts.after)
  self:draw_bars()
  api.nvim_win_set_cursor(0, { (self.steps:hunk_from("after", 0) or 0) + 1, 0 })
end

---Closes the windows, and leaves the question open.
---@param was_current? boolean
function Review:leave(was_current)
  local tab = self.tab
  self.tab = nil
  if tab then
    tab:close(was_current)
  end
end

---Calls `done` once the server has the draft as it stands.
---@param done function
function Review:sync(done)
  if self.steps.texts:is_loaded() then
    self.steps:push({ done = done })
  else
    done()
  end
end

---Takes the question as the server offers it again. After a crash, only the editor still has the draft.
---@param question margent.Question
function Review:offer_again(question)
  local texts, state = self.steps.texts, assert(question.change)
  self.steps:abandon()
  self.question, self.steps.state = question, state
  if texts:is_loaded() then
    texts:load(state, texts:draft())
    self:draw_bars()
    if texts:is_edited() then
      self.steps:push({})
    end
  end
end

---@param unanswered? boolean
---@return string? kept The name of a buffer that keeps what the user typed.
function Review:close(unanswered)
  local texts, kept = self.steps.texts, nil
  self.closed = true
  self.steps:abandon()
  if unanswered and texts:is_loaded() and (self.typed_in or texts:is_edited()) then
    local buf = ui.scratch("margent-draft", self.steps.state.path)
    api.nvim_buf_set_lines(buf, 0, -1, true, api.nvim_buf_get_lines(texts.after, 0, -1, true))
    vim.bo[buf].buflisted = true
    kept = api.nvim_buf_get_name(buf)
  end
  self:leave()
  loop.outside_cmdwin(function()
    texts:wipe()
  end)
  return kept
end

return Review
