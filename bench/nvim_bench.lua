-- The scenarios of nvim_bench.py. Each ends by sending it a `measured` notification.
local api, uv = vim.api, vim.uv

local PULSE_MS = 10
local FRAME_MS = 16
---Highlighting and folding go on after a step has been drawn.
local SETTLE_PULSES = 30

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

---Opens the panel, and calls `ready` once it has a session.
---@param options { cmd: string[] }
---@param ready fun(chat: margent.Chat)
local function with_chat(options, ready)
  vim.g.margent = { cmd = options.cmd }
  vim.cmd.Margent()
  local chat = require("margent.workspaces").current()
  chat.session:when_ready(function(err)
    assert(not err, err and err.message)
    ready(chat)
  end)
end

---@param options margent.BenchOptions
---@param channel integer
function M.plugin(options, channel)
  local bytes = vim.fn.getfsize(options.reply)
  with_chat(options, function(chat)
    local buf = chat.transcript.view:buffer()
    measure(channel, function()
      return api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) > bytes
        and not chat.session:is_running()
    end)
    vim.cmd("Margent ask Go.")
  end)
end

---Has a change to the current file proposed.
---@param options margent.BenchOptions
---@param channel integer
function M.propose(options, channel)
  with_chat(options, function(chat)
    measure(channel, function()
      return chat.questions:next() ~= nil
    end)
    vim.cmd("Margent ask Go.")
  end)
end

---A whole turn, in which `reviews` changes are opened and accepted.
---@param options { cmd: string[], prompt: string, reviews: integer }
---@param channel integer
function M.turn(options, channel)
  with_chat(options, function(chat)
    local began, accepted = false, false
    measure(channel, function()
      if not accepted and options.reviews > 0 and #chat.questions.open == options.reviews then
        accepted = true
        vim.cmd("Margent review")
        vim.cmd.redraw()
        vim.cmd("Margent accept-all")
      end
      began = began or chat.session:is_running()
      return began and not chat.session:is_running()
    end)
    vim.cmd.Margent({ "ask", options.prompt })
  end)
end

---Types keys in a review, and measures until it has taken `decided` decisions in all.
---@param options { keys: string, decided: integer }
---@param channel integer
function M.review(options, channel)
  local questions = require("margent.workspaces").current().questions
  local settled = 0
  measure(channel, function()
    local state = questions.stage.current and questions.stage.current:state()
    settled = state and state.accepted + state.rejected == options.decided and settled + 1 or 0
    return settled > SETTLE_PULSES
  end)
  api.nvim_input(options.keys)
end

---@param options margent.BenchOptions
---@param channel integer
function M.connect(options, channel)
  with_chat(options, function(chat)
    chat:hide()
    measure(channel, function()
      return true
    end)
  end)
end

---Types a key and waits for the menu that follows it.
---@param options { key: string }
---@param channel integer
function M.complete(options, channel)
  local started, typed = uv.hrtime(), api.nvim_get_current_line() .. options.key
  local server = require("margent.workspaces").current().server
  -- The plugin's own request is the one that is timed.
  function server.request(_, method, params, reply)
    server.request = nil
    server:request(method, params, function(...)
      reply(...)
      vim.cmd.redraw()
      assert(params.text == typed and vim.fn.pumvisible() == 1, "no menu opened")
      vim.rpcnotify(channel, "measured", { wall_ms = (uv.hrtime() - started) / 1e6 })
    end)
  end
  api.nvim_input(options.key)
end

M.cpu_ms = cpu_ms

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
