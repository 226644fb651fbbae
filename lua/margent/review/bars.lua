-- A review's window bars: what the change is, what is left of it, and the keys.
local keys = require("margent.keys")
local ui = require("margent.ui")

local M = {}

local LABELS = { create = "New file", modify = "Current", delete = "Delete", move = "Move" }

---@param state margent.Change
---@return string
function M.name(state)
  return state.from and ("%s → %s"):format(state.from, state.path) or state.path
end

---Whether the change can only be taken or left as a whole, as a move is.
---@param state margent.Change
---@return boolean
function M.is_whole_file(state)
  return #state.hunks + state.accepted + state.rejected == 0 and state.op ~= "modify"
end

---@param first string
---@param second string
---@param label string
---@return margent.Chunk[]
local function pair_hint(first, second, label)
  local hint = keys.hint(second, label)
  if hint[1] and keys.key(first) then
    table.insert(hint, 1, { keys.key(first) .. "/", "MargentKey" })
  end
  return hint
end

---@param texts margent.Texts
---@param state margent.Change
---@param view margent.ReviewView
---@param files integer How many files wait, this one included.
function M.draw(texts, state, view, files)
  local decided = ("%d accepted, %d rejected"):format(state.accepted, state.rejected)
  local newline_differs = vim.endswith(state.before, "\n") ~= vim.endswith(state.after, "\n")
    and state.before ~= ""
    and state.after ~= ""
  local newline = newline_differs and { { "final newline differs", "MargentWarning" } } or {}
  local label = { LABELS[state.op], state.op == "delete" and "MargentError" or "MargentTitle" }
  ui.set_bar(texts.before, {
    { label },
    { { M.name(state) } },
    state.accepted + state.rejected > 0 and { { decided, "MargentMuted" } } or {},
    newline,
  })

  local whole = M.is_whole_file(state)
  local pending = #state.hunks > 0
  local alone = view == "inline"
  ui.set_bar(texts.after, {
    whole and { label } or { { #state.hunks .. " left", "MargentTitle" } },
    alone and state.op ~= "modify" and not whole and { label, { " " .. M.name(state) } }
      or alone and (whole or files > 1) and { { M.name(state) } }
      or {},
    alone and newline or {},
    (pending or whole) and keys.hint("accept", "accept") or keys.hint("accept_rest", "finish"),
    (pending or whole) and keys.hint("reject", "reject") or {},
    keys.hint("help", "keys"),
    pending and pair_hint("accept_rest", "reject_rest", "rest") or {},
    files > 1 and keys.hint("next_file", ui.count(files - 1, "more file")) or {},
    whole and {} or keys.hint("switch_view", alone and "split" or "inline"),
    pending and keys.hint("next_hunk", "next") or {},
  })
end

return M
