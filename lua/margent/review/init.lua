-- The review of one proposed change: its buffers, and its life from question to answer.
local Steps = require("margent.review.steps")
local Texts = require("margent.review.texts")
local bars = require("margent.review.bars")
local controls = require("margent.review.controls")
local loop = require("margent.loop")
local marks = require("margent.review.marks")
local ui = require("margent.ui")

local api = vim.api

local DRAFT_DELAY_MS = 300
---Neovim folds a diff in a time that grows with its lines times its hunks. Past this, it would stall.
local MAX_SPLIT_WORK = 5e7

---What a review needs from the questions that it is one of.
---@class margent.ReviewHost
---@field server margent.Server
---@field stage margent.Stage
---@field on_change fun(done: boolean)
---@field on_refuse fun(reason: string)
---@field on_all fun(accept: boolean)

---@class margent.Review
---@field host margent.ReviewHost
---@field question margent.Question
---@field path string The full path that the file has now.
---@field view? margent.ReviewView Absent until the review is first shown.
---@field closed? boolean
---@field private steps margent.Steps
---@field private typed_in? boolean The user has edited the proposal.
---@field private rescued? string The draft, while its buffer is deleted.
local Review = {}
Review.__index = Review

---@param question margent.Question
---@param host margent.ReviewHost
---@return margent.Review
function Review.new(question, host)
  local change = assert(question.change)
  local path = change.from or change.path
  path = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(host.server.root, path)
  local self = setmetatable({ question = question, host = host, path = path }, Review)
  self:create_buffers()
  return self
end

---@return margent.Change
function Review:state()
  return self.steps.state
end

---@return margent.Texts
function Review:texts()
  return self.steps.texts
end

---@private
function Review:create_buffers()
  local change = assert(self.question.change)
  local texts = Texts.new(change, self.path)
  if self.rescued then
    texts:load(change, self.rescued)
  end
  self.rescued = nil
  self.steps = Steps.new(self.host.server, self.question, texts, function(done)
    self.question.change = self.steps.state
    if not done then
      self:draw_marks()
    end
    self.host.on_change(done)
  end)
  for _, side in ipairs({ "before", "after" }) do
    vim.b[texts[side]].margent_root, vim.b[texts[side]].margent_review = self.host.server.root, side
    controls.bind(self, self.steps, side)
    api.nvim_create_autocmd({ "WinClosed", "BufWinLeave" }, {
      buffer = texts[side],
      callback = function()
        self.host.stage:check_soon()
      end,
    })
  end
  self:watch_proposal(texts)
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
      return self.host.stage.current == self and self.host.stage:show(self)
    end)
  end)
  on("BufWinEnter", function()
    self.host.stage:follow_jump(self)
  end)
end

---The view that this change calls for, whatever the user prefers for others.
---@return margent.ReviewView?
function Review:natural_view()
  local state = self.steps.state
  local is_huge = #state.hunks * api.nvim_buf_line_count(self.steps.texts.after) > MAX_SPLIT_WORK
  return (self.question.inline or bars.is_whole_file(state) or is_huge) and "inline" or nil
end

---Makes the buffers afresh if the user deleted one.
---@return boolean rebuilt
function Review:prepare()
  local texts = self.steps.texts
  if not self.rescued and texts:is_loaded() then
    return false
  elseif self.host.stage.current == self then
    self.host.stage:leave()
  end
  self.rescued = self.rescued or texts:draft()
  self.steps:abandon()
  texts:wipe()
  self:create_buffers()
  return true
end

---Readies the proposal, which is in the current window.
---@param view margent.ReviewView
function Review:enter(view)
  self.view = view
  self.steps.texts:highlight()
  self:draw_marks()
  self.steps.texts:go_to(self.steps:hunk_from("after", 0) or 0)
end

---The proposal's row that goes with the cursor, which may be on either side.
---@return integer
function Review:proposal_row()
  local row, shift = vim.fn.line(".") - 1, 0
  for _, hunk in ipairs(vim.b.margent_review == "before" and self.steps.state.hunks or {}) do
    if row >= hunk.beforeStart + hunk.beforeLines then
      shift = shift + hunk.afterLines - hunk.beforeLines
    elseif row >= hunk.beforeStart then
      return hunk.afterStart
    end
  end
  return row + shift
end

---@private
function Review:draw_marks()
  if self.view then
    marks.draw(self.steps.texts, self.steps.state, self.view)
  end
end

---@param files integer How many files wait, this one included.
function Review:draw_bars(files)
  bars.draw(self.steps.texts, self.steps.state, self.view, files)
end

---Calls `done` once the server has the draft as it stands, and every decision made so far.
---@param done function
function Review:sync(done)
  local texts = self.steps.texts
  if texts:is_loaded() and (texts:is_edited() or self.steps:is_busy()) then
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
    self:draw_marks()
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
  loop.outside_cmdwin(function()
    texts:wipe()
  end)
  return kept
end

return Review
