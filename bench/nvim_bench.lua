-- The scenarios of nvim_bench.py. Each ends by sending it a `measured` notification.
local api, uv = vim.api, vim.uv

local PULSE_MS = 10
local FRAME_MS = 16

---@alias margent.BenchOptions { cmd: string[], reply: string, seconds: number }

---@return number
local function cpu_ms()
  local usage = assert(uv.getrusage())
  return (usage.utime.sec + usage.stime.sec) * 1e3 + (usage.utime.usec + usage.stime.usec) / 1e3
end

---Measures until `is_done`. A stall is the longest time between two turns of the main loop, pulse included.
---`busy` is the most CPU used between two, which other programs on the machine do not inflate.
---@param channel integer
---@param is_done fun(): boolean
local function measure(channel, is_done)
  local started, cpu = uv.hrtime(), cpu_ms()
  local last, last_cpu, stall, busy, done = started, cpu, 0, 0, false
  local timer = assert(uv.new_timer())
  local function pulse()
    local now, now_cpu = uv.hrtime(), cpu_ms()
    busy, last_cpu = math.max(busy, now_cpu - last_cpu), now_cpu
    stall, last = math.max(stall, now - last), now
    -- One more pulse after the end covers the last redraw.
    if done and timer:is_active() then
      timer:stop()
      local cost =
        { stall_ms = stall / 1e6, busy_ms = busy, cpu_ms = now_cpu - cpu, wall_ms = (now - started) / 1e6 }
      vim.rpcnotify(channel, "measured", cost)
    end
    done = is_done()
  end
  timer:start(PULSE_MS, PULSE_MS, vim.schedule_wrap(pulse))
end

local M = {}

---@param options margent.BenchOptions
---@param channel integer
function M.plugin(options, channel)
  vim.g.margent = { cmd = options.cmd }
  vim.cmd.Margent()
  local chat = require("margent.workspaces").current()
  local lines = #vim.fn.readfile(options.reply)
  chat.session:when_ready(function(err)
    assert(not err, err and err.message)
    measure(channel, function()
      return api.nvim_buf_line_count(chat.transcript.view.buf) > lines and not chat.session:is_running()
    end)
    vim.cmd("Margent ask Go.")
  end)
end

---Appends to a Markdown buffer that tree-sitter highlights, in a window of the panel's size.
---@param options margent.BenchOptions
---@param channel integer
function M.bare(options, channel)
  local reply = table.concat(vim.fn.readfile(options.reply), "\n")
  local buf = api.nvim_create_buf(false, true)
  local win = api.nvim_open_win(buf, false, { split = "right", width = math.floor(vim.o.columns * 0.4) })
  vim.bo[buf].undolevels = -1
  vim.treesitter.start(buf, "markdown")

  local started, sent, timer = uv.hrtime(), 0, assert(uv.new_timer())
  local function append()
    local due = math.min(#reply, math.floor(#reply * (uv.hrtime() - started) / 1e9 / options.seconds))
    api.nvim_buf_set_text(buf, -1, -1, -1, -1, vim.split(reply:sub(sent + 1, due), "\n"))
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
    sent = due
  end
  timer:start(FRAME_MS, FRAME_MS, vim.schedule_wrap(append))
  measure(channel, function()
    return sent == #reply
  end)
end

return M
