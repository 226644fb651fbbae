-- Sends a review's steps one at a time, each at the revision that the one before it left.
local ui = require("margent.ui")

local api = vim.api
local namespace = api.nvim_create_namespace("margent.steps")

---@class margent.Step
---@field action? margent.ReviewAction Without one, the step only hands over the draft.
---@field comment? string
---@field place? margent.Place
---@field done? function Called once the server has taken the step.

---Where a key was pressed. A mark holds it, as earlier steps and typing move the lines.
---@class margent.Place
---@field side margent.Side
---@field mark integer
---@field selection boolean

---@class margent.Steps
---@field state margent.Change
---@field texts margent.Texts
---@field arrived_at? integer[] The cursor, if a decision just moved it to the next hunk.
---@field unsent? string A reason that the server did not take, to offer at the next prompt.
---@field private id string
---@field private server margent.Server
---@field private on_change fun(done: boolean)
---@field private queue margent.Step[] The first is in flight.
local Steps = {}
Steps.__index = Steps

---@param server margent.Server
---@param question margent.Question
---@param texts margent.Texts
---@param on_change fun(done: boolean)
---@return margent.Steps
function Steps.new(server, question, texts, on_change)
  local self =
    { server = server, id = question.id, state = question.change, texts = texts, on_change = on_change }
  self.queue = {}
  return setmetatable(self, Steps)
end

---@param side margent.Side
---@param first integer
---@param last? integer A selection's last row.
---@return margent.Place
function Steps:place(side, first, last)
  local options = { end_row = last, right_gravity = false }
  local mark = api.nvim_buf_set_extmark(self.texts[side], namespace, first, 0, options)
  return { side = side, mark = mark, selection = last ~= nil }
end

---@param place margent.Place
---@return integer first
---@return integer? last
function Steps:rows(place)
  local mark =
    api.nvim_buf_get_extmark_by_id(self.texts[place.side], namespace, place.mark, { details = true })
  return mark[1], place.selection and mark[3].end_row or nil
end

---@param step margent.Step
function Steps:push(step)
  table.insert(self.queue, step)
  if #self.queue == 1 then
    self:send()
  end
end

---@return boolean
function Steps:is_busy()
  return self.queue[1] ~= nil
end

---Drops what is queued, and ignores the answer to what is in flight.
function Steps:abandon()
  self.queue = {}
end

---@private
function Steps:send()
  local step = self.queue[1]
  if not step then
    return
  end
  ---@type margent.ReviewParams
  local params =
    { id = self.id, revision = self.state.revision, action = step.action, comment = step.comment }
  params.draft = self.texts:begin_step(self.state)
  if step.place then
    params.side, params.line, params.lastLine = step.place.side, self:rows(step.place)
  end
  self.server:request("agent/review", params, function(err, result)
    if self.queue[1] ~= step or not self.texts:is_loaded() then
      return
    elseif err then
      return self:recover(err)
    end
    table.remove(self.queue, 1)
    self:finish(step, result)
    if step.done then
      step.done()
    end
  end)
end

---@private
---@param step margent.Step
---@param result margent.ReviewState
function Steps:finish(step, result)
  local place = (step.action == "accept" or step.action == "reject") and step.place or nil
  local row = place and self:rows(place)
  local buf = place and self.texts[place.side]
  local cursor_stayed = api.nvim_get_current_buf() == buf
    and vim.fn.line(".") - 1 == row
    and vim.fn.mode() == "n"
  -- A key pressed again before the cursor could move is meant for the next hunk.
  local repeats = vim.tbl_filter(function(queued)
    local at = queued.place
    return place ~= nil and at ~= nil and at.side == place.side and not at.selection and self:rows(at) == row
  end, self.queue)

  self.state = result.change
  local undisturbed = self.texts:end_step(result)
  local target = place and undisturbed and self:hunk_from(place.side, (self:rows(place)))
  if step.action == "undo" then
    self:show_undone(result)
  elseif place and target then
    for _, queued in ipairs(repeats) do
      queued.place = self:place(place.side, target)
    end
    if cursor_stayed then
      self.texts:go_to(target)
      self.arrived_at = api.nvim_win_get_cursor(0)
    end
  end

  if result.done then
    local dropped = self.queue
    self:abandon()
    for _, queued in ipairs(dropped) do
      -- A step that only waits for those before it has nothing left to wait for.
      if queued.done and not queued.action then
        queued.done()
      end
    end
  end
  self:send()
  self.on_change(result.done)
end

---Moves the cursor to the hunk that an undo brought back.
---@private
---@param result margent.ReviewState
function Steps:show_undone(result)
  local side = result.beforeEdits[1] and "before" or "after"
  local edit = result.beforeEdits[1] or result.afterEdits[1]
  local hunk = vim.iter(self.state.hunks):find(function(candidate)
    return edit and select(2, self.texts:rows(candidate, side)) >= edit.start
  end)
  for _, shown in ipairs({ "before", "after" }) do
    if hunk and api.nvim_get_current_buf() == self.texts[shown] then
      self.texts:go_to((self.texts:rows(hunk, shown)))
    end
  end
end

---The first row of the hunk at or after `row`, else of the first hunk.
---@param side margent.Side
---@param row integer
---@return integer?
function Steps:hunk_from(side, row)
  for _, hunk in ipairs(self.state.hunks) do
    local first, last = self.texts:rows(hunk, side)
    if last >= row then
      return first
    end
  end
  return self.state.hunks[1] and (self.texts:rows(self.state.hunks[1], side))
end

---Later steps were pressed in the belief that this one would work, so they go too.
---@private
---@param err margent.RequestError
function Steps:recover(err)
  for _, step in ipairs(self.queue) do
    self.unsent = step.comment or self.unsent
  end
  self:abandon()
  ui.notify(err.message, vim.log.levels.WARN)
  if err.code then
    -- A refused step may have handed over its draft, or found that another client moved the review on.
    self.server:request("agent/review", { id = self.id, revision = 0 }, function(_, result)
      if result and result.change.revision > self.state.revision and self.texts:is_loaded() then
        self.state = result.change
        self.texts:load(self.state, self.texts:is_edited() and self.texts:draft() or nil)
        self.on_change(false)
      end
    end)
  end
end

return Steps
