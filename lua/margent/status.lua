-- The panel's window bars: the settings above the transcript, and what is going on above the input.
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
---@return margent.Chunk[][]
local function activity(chat)
  local status, waiting, help = chat.session.status, chat.questions:next(), keys.hint("help", "keys")
  if chat.server:is_starting() then
    return { { { "Starting the server…", "MargentInfo" } } }
  elseif waiting then
    local count = { { ui.count(#chat.questions.open, "question"), "MargentQuestion" } }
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
end

return M
