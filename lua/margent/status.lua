-- What is going on: the settings above the transcript, the activity above the input, and a status line.
local List = require("margent.review.list")
local keys = require("margent.keys")
local ui = require("margent.ui")

local M = {}

local MODE_GROUPS =
  { plan = "MargentInfo", edits = "MargentWarning", sandbox = "MargentWarning", off = "MargentError" }

---@param status? margent.Status
---@return margent.Chunk[][]
local function settings(status)
  if not status then
    return { { { "Margent", "MargentTitle" } } }
  end
  return {
    { { "mode: ", "MargentMuted" }, { status.mode, MODE_GROUPS[status.mode] or "MargentOk" } },
    { { status.model or "no model", not status.model and "MargentError" or nil } },
    status.effort and status.effort ~= "default" and { { status.effort .. " effort", "MargentMuted" } } or {},
    keys.hint("next_mode", "mode"),
  }
end

---@param chat margent.Chat
---@return string
local function waiting_summary(chat)
  local reviews = chat.questions:reviews()
  return reviews[1] and List.summary(reviews) or ui.count(#chat.questions.open, "question")
end

---@param chat margent.Chat
---@return string line Empty when nothing is going on.
function M.line(chat)
  local status = chat.session.status
  if chat.questions:next() then
    return "Margent: " .. waiting_summary(chat)
  elseif not (status and status.activity) then
    return ""
  end
  local tasks = status.tasks or {}
  local done = #vim.tbl_filter(function(task)
    return task.status == "done"
  end, tasks)
  local progress = done < #tasks and (" %d/%d"):format(done, #tasks) or ""
  return ("Margent: %s…%s"):format(status.activity, progress)
end

---@param chat margent.Chat
---@return margent.Chunk[][]
local function activity(chat)
  local status, waiting, help = chat.session.status, chat.questions:next(), keys.hint("help", "keys")
  if chat.server:is_starting() then
    return { { { "Starting the server…", "MargentInfo" } } }
  elseif waiting then
    local count = { { waiting_summary(chat), "MargentQuestion" } }
    return {
      count,
      keys.hint("answer", waiting.review and "review" or "answer"),
      keys.hint("cancel", "cancel"),
    }
  elseif status and status.activity then
    return { { { status.activity .. "…", "MargentInfo" } }, keys.hint("cancel", "cancel"), help }
  end
  return { keys.hint("send", "send"), keys.hint("send_insert", "in Insert"), help }
end

---@param chat margent.Chat
function M.draw(chat)
  ui.set_bar(chat.transcript.view.buf, settings(chat.session.status))
  ui.set_bar(chat.input.buf, activity(chat))
  chat.announcer:set_status(M.line(chat))
end

return M
