-- What the user can do to a chat, from a key or a subcommand.
local clipboard = require("margent.input.clipboard")
local ui = require("margent.ui")

local M = {}

---@type [margent.Mode, string][]
M.MODES = {
  { "ask", "every edit and command asks" },
  { "plan", "read only: investigate and propose" },
  { "edits", "edits in the workspace pass" },
  { "sandbox", "edits and confined commands pass" },
  { "off", "edits and commands pass" },
}
---@type margent.Effort[]
M.EFFORTS = { "default", "none", "minimal", "low", "medium", "high", "xhigh", "max" }

-- One key never switches the gate off.
local NEXT_MODE = { ask = "plan", plan = "edits", edits = "sandbox", sandbox = "ask", off = "ask" }

---@generic T
---@param prompt string
---@param choices T[]
---@param describe fun(choice: T): string
---@param chosen fun(choice: T)
local function pick(prompt, choices, describe, chosen)
  local function format_item(choice)
    return vim.fn.strtrans(describe(choice))
  end
  vim.ui.select(choices, { prompt = prompt, format_item = format_item, kind = "margent" }, function(choice)
    if choice then
      chosen(choice)
    end
  end)
end

---@param chat margent.Chat
function M.next_mode(chat)
  local status = chat.session.status
  if status then
    -- Set at once, so that a quick second press moves on from here.
    status.mode = NEXT_MODE[status.mode]
    chat:configure({ mode = status.mode })
  end
end

---@param chat margent.Chat
function M.pick_mode(chat)
  pick("Mode", M.MODES, function(mode)
    return ("%-8s %s"):format(mode[1], mode[2])
  end, function(mode)
    chat:configure({ mode = mode[1] })
  end)
end

---@param chat margent.Chat
function M.pick_effort(chat)
  pick("Reasoning effort", M.EFFORTS, tostring, function(effort)
    chat:configure({ effort = effort })
  end)
end

---@param chat margent.Chat
function M.pick_model(chat)
  ---@param list margent.ModelList
  local function show(list)
    if list.warning or #list.models == 0 then
      chat:say("warning", list.warning or "No model is configured. :checkhealth margent says what to do.")
    end
    if #list.models > 0 then
      pick("Model", list.models, function(model)
        return ("%s (%s)%s"):format(model.name, model.provider, model.current and ", current" or "")
      end, function(model)
        chat:configure({ model = model.name })
      end)
    end
  end
  chat.session:request("agent/listModels", {}, chat:reporter(show))
end

---@param chat margent.Chat
---@param id? string
function M.resume(chat, id)
  chat.session:resume(id, function(err)
    -- Opening a session clears the transcript, so the failure is shown after that.
    if err and err.code then
      err.reported = true
      chat.session:when_ready(function()
        chat:say("error", err.message)
      end)
    else
      chat:reporter()(err)
    end
  end)
  chat:focus()
end

---@param chat margent.Chat
---@param query? string
function M.pick_session(chat, query)
  ---@param list margent.SessionList
  local function show(list)
    if #list.sessions == 0 then
      return ui.notify(query and "No session matches " .. query or "This workspace has no sessions yet")
    end
    pick("Session", list.sessions, function(session)
      return ("%s  %s"):format(os.date("%Y-%m-%d %H:%M", math.floor(session.updatedAt / 1000)), session.title)
    end, function(session)
      M.resume(chat, session.sessionId)
    end)
  end
  chat.server:request("agent/listSessions", { query = query }, chat:reporter(show))
end

---@param chat margent.Chat
function M.take_offer(chat)
  local action = chat.transcript:take_action()
  if action then
    chat:send({ text = action.prompt, attachments = {} })
  else
    ui.notify("No notice offers anything now")
  end
end

---@param chat margent.Chat
function M.paste_image(chat)
  clipboard.read_image(function(problem, image)
    if problem then
      ui.notify(problem, vim.log.levels.WARN)
    else
      chat.input:attach({ image })
    end
  end)
end

return M
