-- How each kind of transcript item looks. A model's reply is Markdown, and is drawn elsewhere.
local keys = require("margent.keys")
local ui = require("margent.ui")

local M = {}

local LIVE_LINES = 8
local ERROR_LINES = 4
local DIFF_LINES = 12
local GLIMPSE_WIDTH = 200
local PREVIEW_LINES = 20
local TASK_MARKS = {
  pending = { "[ ] " },
  active = { "[▸] ", "MargentInfo" },
  done = { "[x] ", "MargentMuted" },
}
local TOOL_MARKS = {
  running = { "○ ", "MargentInfo" },
  ok = { "● ", "MargentOk" },
  error = { "✗ ", "MargentError" },
  refused = { "✗ ", "MargentWarning" },
  cancelled = { "✗ ", "MargentMuted" },
}
local LEVEL_GROUPS = { info = "MargentInfo", warning = "MargentWarning", error = "MargentError" }
local DIFF_GROUPS = { ["+"] = "MargentAdded", ["-"] = "MargentRemoved", ["@"] = "MargentMuted" }

---The answer that a client adds to those of every question.
---@type margent.Answer
M.FEEDBACK = { key = "f", label = "Deny, and say why", decision = "deny" }
local OWN_ANSWER = { key = M.FEEDBACK.key, label = "Answer in your own words" }

---Whether the model asks, so that the user's own words are an answer and not a refusal.
---@param question margent.Question
---@return boolean
function M.takes_words(question)
  return question.kind == "choice" and question.itemId ~= nil
end

---A line of an item. The keys of a question work only on a line marked `answers`.
---@class margent.Line
---@field [integer] margent.Chunk
---@field answers? boolean

---@param text string
---@return string[]
local function split(text)
  return vim.split((text:gsub("\r?\n$", "")), "\r?\n")
end

---Adds a text of any number of lines, indented under its mark.
---@param lines margent.Line[]
---@param mark margent.Chunk
---@param text string
---@param group? string
---@return margent.Line[]
local function add_text(lines, mark, text, group)
  for index, line in ipairs(split(text)) do
    table.insert(lines, { index == 1 and mark or { "  " }, { line, group } })
  end
  return lines
end

---@param lines margent.Line[]
---@param action string
---@param label string
local function add_hint(lines, action, label)
  if keys.key(action) then
    table.insert(lines, { { "  " }, unpack(keys.hint(action, label)) })
  end
end

---@param diff string A unified diff.
---@return string[]
local function diff_lines(diff)
  return diff == "" and {} or split((diff:gsub("^%-%-%- [^\n]*\n%+%+%+ [^\n]*\n", "")))
end

---@param lines margent.Line[]
---@param diff string[]
---@param limit? integer
---@param total? integer The diff's length, if only its start is given.
local function add_diff(lines, diff, limit, total)
  total = total or #diff
  local shown = limit and total > limit + 1 and limit or total
  for index = 1, shown do
    local line = limit and #diff[index] > GLIMPSE_WIDTH and ui.truncate(diff[index], GLIMPSE_WIDTH)
      or diff[index]
    table.insert(lines, { { "  " }, { line, DIFF_GROUPS[line:sub(1, 1)] } })
  end
  if shown < total then
    add_hint(lines, "open", ("shows %d more lines"):format(total - shown))
  end
end

---@param lines margent.Line[]
---@param output string
---@param limit? integer How many of its last lines to show.
local function add_output(lines, output, limit)
  local all = output == "" and {} or split(output)
  for index = limit and math.max(1, #all - limit + 1) or 1, #all do
    -- As a terminal would leave it: without colour codes, or what a carriage return wrote over.
    local line = all[index]:gsub("\27%[[%d;?]*%a", ""):gsub("^.*\r", "")
    table.insert(lines, { { "  " }, { limit and ui.truncate(line, GLIMPSE_WIDTH) or line, "MargentMuted" } })
  end
end

---@type table<string, fun(data: any, expanded: boolean?, brief: boolean?): margent.Line[]>
M.draw = {}

---@param header { workspace: string, earlier: boolean? }
---@return margent.Line[]
function M.draw.header(header)
  local lines = { { { "Margent ", "MargentTitle" }, { vim.fn.strtrans(header.workspace), "MargentMuted" } } }
  if header.earlier then
    table.insert(lines, { { "↑ Scroll here for earlier messages", "MargentMuted" } })
  end
  return lines
end

---@param usage string
---@return margent.Line[]
function M.draw.footer(usage)
  return usage == "" and { {} } or { {}, { { usage, "MargentMuted" } } }
end

---@param message margent.UserMessage
---@return margent.Line[]
function M.draw.user(message)
  local group = message.queued and "MargentMuted" or "MargentUser"
  local lines = add_text({}, { "❯ ", group }, message.text, group)
  for _, label in ipairs(message.attachments) do
    add_text(lines, { "  + ", "MargentMuted" }, label, "MargentMuted")
  end
  if message.queued then
    local hint = keys.hint("older", "takes it back")
    table.insert(lines, { { "  Queued. ", "MargentMuted" }, unpack(hint) })
  end
  return lines
end

---@param reasoning { text: string }
---@param expanded boolean?
---@return margent.Line[]
function M.draw.reasoning(reasoning, expanded)
  local lines = { { { expanded and "▾ Thinking" or "▸ Thinking", "MargentMuted" } } }
  return expanded and add_text(lines, { "  " }, vim.trim(reasoning.text), "MargentMuted") or lines
end

---@class margent.ToolItem
---@field summary string
---@field status margent.ToolStatus|"running"
---@field output string
---@field input? any
---@field diff? string
---@field preview? string The end of the diff that the call is still writing.
---@field location? margent.Location

---@param tool margent.ToolItem
---@param expanded boolean?
---@return margent.Line[]
function M.draw.tool(tool, expanded)
  local lines = add_text({}, TOOL_MARKS[tool.status], tool.summary)
  if tool.diff then
    add_diff(lines, diff_lines(tool.diff), not expanded and DIFF_LINES or nil)
  elseif tool.preview then
    local diff = diff_lines(tool.preview)
    add_diff(lines, vim.list_slice(diff, math.max(1, #diff - PREVIEW_LINES + 1)), PREVIEW_LINES)
  elseif expanded then
    for name, value in vim.spairs(type(tool.input) == "table" and tool.input or {}) do
      local text = type(value) == "string" and value or vim.json.encode(value)
      add_text(lines, { "  " .. vim.fn.strtrans(name) .. ": ", "MargentKey" }, text)
    end
    add_output(lines, tool.output)
  elseif tool.status == "running" or tool.status == "error" then
    add_output(lines, tool.output, tool.status == "error" and ERROR_LINES or LIVE_LINES)
  end
  return lines
end

---@param notice margent.Notice
---@return margent.Line[]
function M.draw.notice(notice)
  local group = LEVEL_GROUPS[notice.level]
  local lines = add_text({}, { notice.level == "info" and "· " or "! ", group }, notice.message, group)
  if notice.action then
    add_hint(lines, "action", vim.fn.strtrans(notice.action.label))
  end
  return lines
end

---@param tasks margent.Task[]
---@return margent.Line[]
function M.draw.tasks(tasks)
  local lines = { { { "Tasks", "MargentTitle" } } }
  for _, task in ipairs(tasks) do
    add_text(lines, TASK_MARKS[task.status], task.text, TASK_MARKS[task.status][2])
  end
  return lines
end

---@param summary string
---@return margent.Line[]
function M.draw.batch(summary)
  local lines = { { { summary, "MargentQuestion" } } }
  add_hint(lines, "accept_all", "accepts all")
  add_hint(lines, "reject_all", "rejects all")
  return lines
end

---@return string
local function answer_key()
  return keys.key("answer") or ":Margent review"
end

---Adds some lines of a text to the start of a diff, without splitting all of a long text.
---@param diff string[]
---@param sign string
---@param text string
---@param first integer From 0.
---@param count integer
local function quote(diff, sign, text, first, count)
  local from = 1
  for row = 0, #diff <= DIFF_LINES and first + math.min(count, DIFF_LINES + 1) - 1 or -1 do
    local to = text:find("\n", from, true) or #text + 1
    diff[#diff + 1] = row >= first and sign .. text:sub(from, to - 1) or nil
    from = to + 1
  end
end

---@param lines margent.Line[]
---@param change margent.Change
local function add_change(lines, change)
  local diff, added, removed = {}, 0, 0
  for _, hunk in ipairs(change.hunks) do
    added, removed = added + hunk.afterLines, removed + hunk.beforeLines
    table.insert(diff, ("@@ line %d"):format(hunk.beforeStart + 1))
    quote(diff, "-", change.before, hunk.beforeStart, hunk.beforeLines)
    quote(diff, "+", change.after, hunk.afterStart, hunk.afterLines)
  end
  add_diff(lines, diff, DIFF_LINES, #change.hunks + added + removed)
  table.insert(lines, {
    { ("  %s: %s left "):format(vim.fn.strtrans(change.path), ui.count(#change.hunks, "hunk")) },
    { "+" .. added, "MargentAdded" },
    { " -" .. removed, "MargentRemoved" },
  })
  table.insert(lines, { { "  " .. answer_key(), "MargentKey" }, { " reviews hunk by hunk" } })
end

---@param question margent.Question
---@param focused boolean? Its keys are live.
---@param brief boolean?
---@return margent.Line[]
function M.draw.question(question, focused, brief)
  local lines = add_text({}, { "? ", "MargentQuestion" }, question.summary, "MargentQuestion")
  if question.detail then
    add_text(lines, { "  " }, question.detail)
  end
  if brief then
    return lines
  elseif question.change and (question.change.op == "modify" or question.change.hunks[1]) then
    add_change(lines, question.change)
  end
  local feedback = M.takes_words(question) and OWN_ANSWER or M.FEEDBACK
  local first_answer = #lines + 1
  for _, answer in ipairs(vim.list_extend({ unpack(question.options) }, { feedback })) do
    add_text(lines, { "  [" .. answer.key .. "] ", focused and "MargentKey" or "MargentMuted" }, answer.label)
  end
  if focused then
    table.insert(lines, { { "  Press one of these keys", "MargentQuestion" } })
  elseif question.change then
    add_hint(lines, "open", "on this list to use its keys")
  else
    table.insert(lines, { { "  " .. answer_key(), "MargentKey" }, { " to answer", "MargentMuted" } })
  end
  for index = first_answer, #lines do
    lines[index].answers = true
  end
  return lines
end

return M
