-- The transcript's items, and what each event does to them.
local View = require("margent.transcript.view")

local LIVE_OUTPUT_BYTES = 32 * 1024

---Items are kept in order of rank, so that what waits for the user stays at the bottom.
local RANKS = { header = 0, tasks = 2, queued = 3, question = 4, batch = 5, footer = 6 }
local BODY = 1

---@class margent.Item: margent.Drawn
---@field kind "header"|"user"|"reply"|"reasoning"|"tool"|"notice"|"tasks"|"question"|"batch"|"footer"
---@field rank integer
---@field data any What `items.draw[kind]` takes. For a reply, the text that is not drawn yet.
---@field expanded? boolean A tool call or reasoning shows its detail, or a question takes keys.
---@field brief? boolean A question is one line, as it waits behind another.

---@class margent.Transcript
---@field view margent.TranscriptView
---@field private workspace string
---@field private by_id table<string, margent.Item>
---@field private growing table<string, true> The replies that may get more text.
---@field private previewed table<string, true> The calls that show a preview.
---@field private header margent.Item
---@field private footer margent.Item
---@field private offer? margent.Item The notice whose action is on offer.
---@field private insert_at? integer Where new items go while an earlier page is added.
local Transcript = {}
Transcript.__index = Transcript

---@param workspace string
---@param on_buffer fun(buf: integer)
---@return margent.Transcript
function Transcript.new(workspace, on_buffer)
  local view = View.new(vim.fs.basename(workspace), on_buffer)
  local self = setmetatable({ view = view, workspace = vim.fn.fnamemodify(workspace, ":~") }, Transcript)
  self:clear()
  return self
end

function Transcript:clear()
  self.view:clear()
  self.by_id, self.growing, self.previewed, self.offer = {}, {}, {}, nil
  self.header = self:add("header", { workspace = self.workspace })
  self.footer = self:add("footer", "")
end

---@private
---@param kind string
---@param data any
---@param id? string
---@return margent.Item
function Transcript:add(kind, data, id)
  local items = self.view.items
  local item =
    { kind = kind, data = data, rank = RANKS[kind == "user" and data.queued and "queued" or kind] or BODY }
  local index = self.insert_at or #items + 1
  while not self.insert_at and index > 1 and items[index - 1].rank > item.rank do
    index = index - 1
  end
  self.insert_at = self.insert_at and self.insert_at + 1
  self.view:insert(index, item)
  if id then
    self.by_id[id] = item
  end
  return item
end

---Changes an item's data, after making the item from `initial` if it is new.
---@private
---@param id string
---@param kind string
---@param initial any
---@return any data
function Transcript:edit(id, kind, initial)
  local item = self.by_id[id] or self:add(kind, initial, id)
  self.view:invalidate(item)
  return item.data
end

---@param id string
function Transcript:remove(id)
  if self.by_id[id] then
    self.view:remove(self.by_id[id])
    self.by_id[id] = nil
  end
end

---@param id string
---@return margent.Item?
function Transcript:get(id)
  return self.by_id[id]
end

---Shows an item, or replaces its data.
---@param id string
---@param kind string
---@param data any
function Transcript:put(id, kind, data)
  self:edit(id, kind, data)
  self.by_id[id].data = data
end

---@param notice margent.Notice
---@param id? string
function Transcript:notice(notice, id)
  if notice.action and self.insert_at then
    notice.action = nil
  elseif notice.action then
    self:take_action()
  end
  id = id or tostring(notice)
  self:put(id, "notice", notice)
  self.offer = notice.action and self.by_id[id] or self.offer
end

---Ends the offer of the latest notice's action.
---@return margent.Action?
function Transcript:take_action()
  local offer = self.offer
  if offer then
    local action = offer.data.action
    offer.data.action, self.offer = nil, nil
    self.view:invalidate(offer)
    return action
  end
end

---@return margent.Item[]
function Transcript:queued()
  return vim.tbl_filter(function(item)
    return item.rank == RANKS.queued and not item.removed
  end, self.view.items)
end

---@param status margent.Status
function Transcript:set_status(status)
  if self.footer.data ~= status.usageSummary then
    self.footer.data = status.usageSummary
    self.view:invalidate(self.footer)
  end
  local unfinished = vim.iter(status.tasks or {}):any(function(task)
    return task.status ~= "done"
  end)
  if unfinished then
    self:put("tasks", "tasks", status.tasks)
  else
    self:remove("tasks")
  end
end

---@param id string
---@param brief boolean
function Transcript:set_brief(id, brief)
  local item = self.by_id[id]
  if item and (item.brief or false) ~= brief then
    item.brief = brief
    self.view:invalidate(item)
  end
end

---@param earlier boolean
function Transcript:set_earlier(earlier)
  self.header.data.earlier = earlier
  self.view:invalidate(self.header)
end

---@param events margent.SessionEvent[]
function Transcript:prepend(events)
  local first = self.view.items[2]
  self.insert_at = 2
  for _, event in ipairs(events) do
    self:apply(event)
  end
  self.insert_at = nil
  self.view:keep_in_view(first)
end

---Ends the previews, once the questions show the changes as they really are.
function Transcript:end_previews()
  for id in pairs(self.previewed) do
    if self.by_id[id] then
      self:edit(id, "tool").preview = nil
    end
  end
  self.previewed = {}
end

---@private
function Transcript:finish_replies()
  for id in pairs(self.growing) do
    if self.by_id[id] then
      self:edit(id, "reply").finished = true
    end
  end
  self.growing = {}
end

---@param tool margent.ToolItem
---@param event margent.SessionEvent
local function apply_to_tool(tool, event)
  if event.type == "tool_output" then
    tool.output = (tool.output .. event.data.text):sub(-LIVE_OUTPUT_BYTES)
  elseif event.type == "change_preview" then
    tool.summary, tool.preview = event.data.summary, event.data.diff
  else
    tool.preview = event.type ~= "tool_result" and tool.preview or nil
    for _, field in ipairs({ "summary", "input", "status", "output", "diff", "location" }) do
      tool[field] = event.data[field] or tool[field]
    end
  end
end

---@param event margent.SessionEvent
function Transcript:apply(event)
  local type, data, id = event.type, event.data, event.itemId or tostring(event)
  if type == "message_end" or type == "final" then
    self:finish_replies()
  end
  if type == "final" then
    self:end_previews()
  elseif type == "change_preview" then
    self.previewed[id] = true
  end
  if type == "text_delta" or type == "reasoning_delta" then
    local item = self:edit(id, type == "text_delta" and "reply" or "reasoning", { text = "" })
    item.text, item.finished = item.text .. data.text, event.seq == 0
    self.growing[id] = type == "text_delta" and not item.finished or nil
  elseif vim.startswith(type, "tool_") or type == "change_preview" then
    apply_to_tool(self:edit(id, "tool", { summary = data.name, status = "running", output = "" }), event)
  elseif type == "user_message" then
    if not data.queued and not self.insert_at then
      self:take_action()
    end
    self:put(id, "user", data)
  elseif type == "notice" then
    self:notice(data, id)
  elseif type == "error" then
    self:notice({ level = "error", message = data.message }, id)
  elseif type == "item_removed" then
    self:remove(id)
  elseif type == "final" and data.reason == "cancelled" then
    self:notice({ level = "info", message = "Cancelled." })
  end
end

return Transcript
