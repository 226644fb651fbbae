-- Buffer-local maps for named actions, and the hints and help that follow the user's choice of keys.
local config = require("margent.config")

local api = vim.api

local M = {}

---@class margent.Binding
---@field [1] string The action's name in the `keys` option.
---@field [2] string What it does.
---@field [3] function
---@field modes? string[] Normal mode by default.
---@field when? fun(): boolean Otherwise the key keeps its usual meaning.

---@param action string
---@return string?
function M.key(action)
  return config.get().keys[action] or nil
end

---@param action string
---@param label string
---@return margent.Chunk[]
function M.hint(action, label)
  local key = M.key(action)
  return key and { { key, "MargentKey" }, { " " .. label, "MargentMuted" } } or {}
end

---@param bindings margent.Binding[]
local function show_help(bindings)
  local lines, width = {}, 0
  for _, binding in ipairs(bindings) do
    local key = M.key(binding[1])
    if key then
      table.insert(lines, (" %-8s %s "):format(key, binding[2]))
      width = math.max(width, api.nvim_strwidth(lines[#lines]))
    end
  end
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
  vim.bo[buf].bufhidden = "wipe"
  local win = api.nvim_open_win(buf, true, {
    relative = "editor",
    row = math.max(0, (vim.o.lines - #lines) / 2 - 2),
    col = math.max(0, (vim.o.columns - width) / 2 - 1),
    width = width,
    height = #lines,
    style = "minimal",
    border = "rounded",
    title = " Margent keys ",
  })
  vim.fn.matchadd("MargentKey", [[^ \S\+]])
  local function close()
    pcall(api.nvim_win_close, win, true)
  end
  vim.keymap.set("n", "q", close, { buffer = buf, nowait = true })
  vim.keymap.set("n", "<Esc>", close, { buffer = buf, nowait = true })
  api.nvim_create_autocmd("WinLeave", { buffer = buf, once = true, callback = vim.schedule_wrap(close) })
end

---@type function? What the conditional map that just fired stands for.
local chosen

function M.run_chosen()
  assert(chosen)()
end

---Maps `key` to the function that `choose` gives. When it gives none, the key keeps its usual meaning.
---@param buf integer
---@param modes string|string[]
---@param key string
---@param description string
---@param choose fun(): function?
function M.map_if(buf, modes, key, description, choose)
  vim.keymap.set(modes, key, function()
    chosen = choose()
    -- An expression may not change text, and scheduling the work would let later keys overtake it.
    return chosen and "<Cmd>lua require('margent.keys').run_chosen()<CR>" or key
  end, { buffer = buf, nowait = true, expr = true, desc = description })
end

---@param buf integer
---@param bindings margent.Binding[]
function M.bind(buf, bindings)
  table.insert(bindings, {
    "help",
    "Show these keys",
    function()
      show_help(bindings)
    end,
  })
  for _, binding in ipairs(bindings) do
    local key, modes = M.key(binding[1]), binding.modes or "n"
    if key and binding.when then
      M.map_if(buf, modes, key, binding[2], function()
        return binding.when() and binding[3] or nil
      end)
    elseif key then
      vim.keymap.set(modes, key, binding[3], { buffer = buf, nowait = true, desc = binding[2] })
    end
  end
end

return M
