-- The open questions of a session, oldest first, and how they are answered.
local List = require("margent.review.list")
local Review = require("margent.review")
local Stage = require("margent.review.stage")
local items = require("margent.transcript.items")
local keys = require("margent.keys")
local ui = require("margent.ui")

local api = vim.api

---@class margent.OpenQuestion
---@field question margent.Question
---@field review? margent.Review
---@field answered? boolean

---@class margent.Questions
---@field open margent.OpenQuestion[]
---@field stage margent.Stage
---@field on_change function A review took a step.
---@field private server margent.Server
---@field private transcript margent.Transcript
---@field private focused? margent.Item The question whose keys are live.
---@field private came_from? integer The window to go back to after an answer.
local Questions = {}
Questions.__index = Questions

---@param id string
---@return string
local function item_id(id)
  return "question:" .. id
end

---@param server margent.Server
---@param transcript margent.Transcript
---@return margent.Questions
function Questions.new(server, transcript)
  local self = setmetatable({ server = server, transcript = transcript, open = {} }, Questions)
  self.stage = Stage.new(function()
    return self:reviews()
  end)
  return self
end

---The changes that still wait for the user, oldest first.
---@return margent.Review[]
function Questions:reviews()
  local reviews = {}
  for _, entry in ipairs(self.open) do
    reviews[#reviews + 1] = not entry.answered and entry.review or nil
  end
  return reviews
end

---Draws the oldest change in full and the others as a line each, so that all of a batch stay in sight.
---@private
function Questions:draw_batch()
  local reviews = self:reviews()
  for index, review in ipairs(reviews) do
    self.transcript:set_brief(item_id(review.question.id), index > 1)
  end
  if #reviews > 1 then
    self.transcript:put("batch", "batch", List.summary(reviews))
  else
    self.transcript:remove("batch")
  end
end

---Takes an answered change off the screen, and goes on to the file after it.
---@private
---@param entry margent.OpenQuestion
---@param withdrawn? boolean The others are about to go too.
function Questions:pass(entry, withdrawn)
  entry.answered = true
  local _, index = self:find(entry.question.id)
  local following = vim.iter(self.open):skip(index or 0):find(function(other)
    return other.review and not other.answered
  end)
  self.stage:remove(
    entry.review,
    not withdrawn and (following and following.review or self:reviews()[1]) or nil
  )
  self:draw_batch()
end

---@param id string
---@return margent.OpenQuestion?
---@return integer? index
function Questions:find(id)
  for index, entry in ipairs(self.open) do
    if entry.question.id == id then
      return entry, index
    end
  end
end

---@param question margent.Question
function Questions:add(question)
  local entry = self:find(question.id)
  if not entry then
    entry = { question = question }
    table.insert(self.open, entry)
  end
  entry.question, entry.answered = question, nil
  if entry.review then
    entry.review:offer_again(question)
  elseif question.change then
    entry.review = Review.new(question, {
      server = self.server,
      stage = self.stage,
      on_change = function(done)
        if done then
          self:pass(entry)
        else
          self.transcript:put(item_id(question.id), "question", entry.question)
          self.stage:draw()
          self:draw_batch()
        end
        self.on_change()
      end,
      on_all = function(accept)
        self:answer_all(accept)
      end,
      on_refuse = function(reason)
        self:answer(entry, { decision = "deny", feedback = reason ~= "" and reason or nil })
      end,
    })
  end
  self.transcript:end_previews()
  self.transcript:put(item_id(question.id), "question", question)
  self.stage:draw()
  self:draw_batch()
  self:map_keys({ entry })
end

---@param resolved margent.Resolved
function Questions:resolve(resolved)
  local entry, index = self:find(resolved.id)
  if not entry then
    return
  end
  if entry.review then
    self:pass(entry, resolved.decision == nil)
  end
  table.remove(self.open, index)
  self.transcript:remove(item_id(resolved.id))
  local kept = entry.review and entry.review:close(resolved.decision == nil)
  if kept then
    self.transcript:notice({ level = "info", message = "Your edited proposal is kept in the buffer " .. kept })
  end
end

---Closes every question that a session does not offer as it is opened.
---@param events margent.SessionEvent[]
function Questions:keep_only(events)
  local offered = {}
  for _, event in ipairs(events) do
    offered[event.type == "confirm_request" and event.data.id] = true
  end
  for _, entry in ipairs(vim.list_slice(self.open)) do
    if not offered[entry.question.id] then
      self:resolve({ id = entry.question.id })
    end
  end
end

---@private
---@param entry margent.OpenQuestion
---@param answer { decision: margent.Decision, option: string?, feedback: string? }
function Questions:answer(entry, answer)
  local function send()
    entry.answered = true
    self.server:request(
      "agent/confirm",
      vim.tbl_extend("error", answer, { id = entry.question.id }),
      function(err)
        if err then
          entry.answered = nil
          local unsent = answer.feedback and "\nYou wrote: " .. answer.feedback or ""
          self.transcript:notice({ level = "error", message = err.message .. unsent })
        end
      end
    )
  end
  if entry.review and answer.decision ~= "deny" then
    entry.review:sync(send)
  else
    send()
  end
end

---Accepts or rejects what is left of every change that waits. What was decided before stands.
---@param accept boolean
function Questions:answer_all(accept)
  local reviews = self:reviews()
  local unsynced, ids = #reviews, {}
  if unsynced == 0 then
    return ui.notify("No change waits")
  end
  ---@param err? margent.RequestError
  ---@param result margent.ReviewedAll
  local function report(err, result)
    if err then
      ui.notify(err.message, vim.log.levels.ERROR)
    elseif result.left[1] then
      local left, verb = ui.count(#result.left, "change"), accept and "accepted" or "rejected"
      ui.notify(("%s with a warning must be %s alone"):format(left, verb), vim.log.levels.WARN)
    end
  end
  for _, review in ipairs(reviews) do
    table.insert(ids, review.question.id)
    review:sync(function()
      unsynced = unsynced - 1
      if unsynced == 0 then
        -- Otherwise each file would be shown in turn as the one before it is answered.
        self.stage:leave()
        self.server:request("agent/reviewAll", { ids = ids, accept = accept }, report)
      end
    end)
  end
end

---@private
---@param item? margent.Item
function Questions:set_focused(item)
  if self.focused then
    self.focused.expanded = nil
    self.transcript.view:invalidate(self.focused)
  end
  self.focused = item
  if item then
    item.expanded = true
    self.transcript.view:invalidate(item)
  end
end

---@private
function Questions:step_away()
  self:set_focused(nil)
  if api.nvim_get_current_buf() == self.transcript.view.buf then
    self.transcript.view:scroll_to_end(api.nvim_get_current_win())
    if self.came_from and api.nvim_win_is_valid(self.came_from) then
      api.nvim_set_current_win(self.came_from)
    end
  end
  self.came_from = nil
end

---What `key` does at the cursor. Keys such as `w` and `n` also move through the transcript, so they answer
---only on the list of answers of a question that the user went to on purpose.
---@private
---@param key string
---@return function?
function Questions:choose(key)
  local item, line = self.transcript.view:item_at(vim.fn.line(".") - 1)
  local entry = item == self.focused and (item.chunks[line] or {}).answers and self:find(item.data.id)
  if not entry then
    return nil
  end
  if key == items.FEEDBACK.key then
    return function()
      self:step_away()
      vim.ui.input(
        { prompt = items.takes_words(entry.question) and "Answer: " or "Why not? " },
        function(feedback)
          if feedback then
            self:answer(entry, { decision = "deny", feedback = feedback ~= "" and feedback or nil })
          end
        end
      )
    end
  end
  for _, option in ipairs(entry.question.options) do
    if option.key == key then
      return function()
        self:step_away()
        self:answer(entry, { decision = option.decision, option = option.option })
      end
    end
  end
end

---@param buf integer The transcript's buffer.
function Questions:attach(buf)
  api.nvim_create_autocmd({ "CursorMoved", "WinLeave" }, {
    buffer = buf,
    callback = function(event)
      local left = event.event == "WinLeave"
        or self.transcript.view:item_at(vim.fn.line(".") - 1) ~= self.focused
      if left then
        self:set_focused(nil)
      end
    end,
  })
  self:map_keys(self.open)
end

---@private
---@param entries margent.OpenQuestion[]
function Questions:map_keys(entries)
  local buf = self.transcript.view.buf
  if not (buf and api.nvim_buf_is_loaded(buf)) then
    return
  end
  for _, entry in ipairs(entries) do
    for _, option in ipairs({ items.FEEDBACK, unpack(entry.question.options) }) do
      keys.map_if(buf, "n", option.key, "Answer the question under the cursor", function()
        return self:choose(option.key)
      end)
    end
  end
end

---The oldest question that still waits for the user.
---@return margent.OpenQuestion?
function Questions:next()
  return vim.iter(self.open):find(function(entry)
    return not entry.answered
  end)
end

---Goes to a question's answers in the transcript's window, and makes their keys live.
---@param entry margent.OpenQuestion
---@param win integer
function Questions:focus(entry, win)
  local from = api.nvim_get_current_win()
  local item = assert(self.transcript:get(item_id(entry.question.id)))
  ui.stop_insert()
  api.nvim_set_current_win(win)
  self:set_focused(item)
  self.transcript.view:draw()
  self.transcript.view:scroll_to_end(win, item.row + item.height)
  self.came_from = from ~= win and from or nil
end

return Questions
