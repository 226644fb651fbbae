-- Runs work on the main loop, in order, at a moment when Neovim allows it.
local M = {}

local RETRY_MS = 20

---@type function[]
local queue = {}

---Callbacks also fire while another plugin waits in an expression mapping, when no buffer may change.
---@return boolean
local function text_is_locked()
  local _, err = pcall(vim.api.nvim_buf_set_lines, -1, 0, 0, false, {})
  return tostring(err):find("E565") ~= nil
end

local function drain()
  while queue[1] do
    if text_is_locked() then
      vim.defer_fn(drain, RETRY_MS)
      return
    end
    table.remove(queue, 1)()
  end
end

---@param work function
function M.run(work)
  table.insert(queue, work)
  vim.schedule(drain)
end

---Runs work that closes windows: now, or once the command-line window, which forbids that, is gone.
---@param work function
function M.outside_cmdwin(work)
  if vim.fn.getcmdwintype() == "" then
    work()
  else
    vim.api.nvim_create_autocmd("CmdwinLeave", { once = true, callback = vim.schedule_wrap(work) })
  end
end

---Gives a function that asks for `work` to run after `delay_ms`. Calls made meanwhile share that run.
---@param delay_ms integer
---@param work function
---@return function
function M.coalesce(delay_ms, work)
  local asked = false
  local function run()
    M.run(function()
      asked = false
      work()
    end)
  end
  return function()
    if not asked then
      asked = true
      vim.defer_fn(run, delay_ms)
    end
  end
end

---Gives a function that asks for `work` to run once the calls pause, or `limit_ms` after the first of them.
---@param pause_ms integer
---@param limit_ms integer
---@param work function
---@return function
function M.debounce(pause_ms, limit_ms, work)
  local timer, deadline = assert(vim.uv.new_timer()), nil
  local function run()
    deadline = nil
    M.run(work)
  end
  return function()
    local now = vim.uv.now()
    deadline = deadline or now + limit_ms
    timer:start(math.max(0, math.min(pause_ms, deadline - now)), 0, run)
  end
end

return M
