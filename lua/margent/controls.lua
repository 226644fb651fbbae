-- The keys of the panel's two buffers.
local actions = require("margent.actions")
local keys = require("margent.keys")
local links = require("margent.transcript.links")
local panel = require("margent.panel")
local status = require("margent.status")
local ui = require("margent.ui")

local api = vim.api

local M = {}

local BOTH_MODES = { "n", "i" }

---@param chat margent.Chat
---@param buf integer
---@param sibling fun(): integer?
---@param own margent.Binding[]
local function attach(chat, buf, sibling, own)
  ---@param action fun(chat: margent.Chat)
  ---@return function
  local function on_chat(action)
    return function()
      action(chat)
    end
  end
  ---@param accept boolean
  ---@return function
  local function answer_all(accept)
    return function()
      chat.questions:answer_all(accept)
    end
  end
  vim.b[buf].margent_root = chat.server.root
  panel.close_together(buf, sibling)
  panel.pass_files_on(buf)
  keys.bind(
    buf,
    vim.list_extend(own, {
      { "answer", "Go to the question that waits, or its review", on_chat(chat.answer), modes = BOTH_MODES },
      {
        "cancel",
        "Cancel the turn",
        on_chat(chat.cancel),
        modes = BOTH_MODES,
        -- Many leave Insert mode with this key, and do not mean to cancel as they write.
        when = function()
          return vim.fn.mode() == "n" or (chat.session:is_running() and chat.input:text() == "")
        end,
      },
      { "accept_all", "Accept what is left of every change", answer_all(true) },
      { "reject_all", "Reject what is left of every change", answer_all(false) },
      { "action", "Do what the latest notice offers", on_chat(actions.take_offer) },
      { "next_mode", "Switch to the next mode", on_chat(actions.next_mode) },
      { "model", "Pick a model", on_chat(actions.pick_model) },
      { "close", "Close the panel", on_chat(chat.hide) },
    })
  )
  api.nvim_create_autocmd("BufWinEnter", {
    buffer = buf,
    callback = vim.schedule_wrap(function()
      chat.transcript.view:paint()
      status.draw(chat)
    end),
  })
end

---@param chat margent.Chat
---@return margent.Location?
local function reference_at_cursor(chat)
  local root = chat.server.root
  local named = links.at(root, api.nvim_get_current_line(), vim.fn.col("."))
  local item = chat.transcript.view:item_at(vim.fn.line(".") - 1)
  local location = item.kind == "tool" and item.data.location or nil
  local path = location and links.resolve(root, location.path)
  if location and path and (not named or named.path == path and named.line == 0) then
    return { path = path, line = location.line }
  end
  return named
end

---@param chat margent.Chat
local function jump(chat)
  local location = reference_at_cursor(chat)
  if location then
    panel.show_file(location)
  else
    ui.notify("No file is named under the cursor")
  end
end

---@param chat margent.Chat
local function open_at_cursor(chat)
  local view = chat.transcript.view
  local item, line = view:item_at(vim.fn.line(".") - 1)
  local location = links.at(chat.server.root, api.nvim_get_current_line(), vim.fn.col("."))
  if item.kind == "header" then
    chat:load_earlier()
  elseif item.kind == "batch" then
    chat.questions.stage:open_list()
  elseif item.kind == "question" then
    local entry = chat.questions:find(item.data.id)
    if entry and (item.chunks[line] or {}).answers then
      chat.questions:focus(entry, api.nvim_get_current_win())
    else
      chat:answer(entry)
    end
  elseif (item.kind == "tool" or item.kind == "reasoning") and (line == 1 or not location) then
    item.expanded = not item.expanded
    api.nvim_win_set_cursor(0, { item.row + item.gap + 1, 0 })
    view:invalidate(item)
    view:draw()
  elseif location then
    panel.show_file(location)
  end
end

---@param chat margent.Chat
---@param direction 1|-1
local function move_to_message(chat, direction)
  local items, here = chat.transcript.view.items, vim.fn.line(".")
  for index = direction == 1 and 1 or #items, direction == 1 and #items or 1, direction do
    local line = items[index].row + items[index].gap + 1
    if items[index].kind == "user" and items[index].height > 0 and (line - here) * direction > 0 then
      return api.nvim_win_set_cursor(0, { line, 0 })
    end
  end
end

---@param chat margent.Chat
---@param buf integer
function M.transcript(chat, buf)
  ---@param action function
  ---@param argument? integer
  ---@return function
  local function with(action, argument)
    return function()
      action(chat, argument)
    end
  end
  vim.bo[buf].formatlistpat = [[^\s*\(\d\+[.)]\|[-*+❯●○✗▸·!?]\|\[.\]\)\s\+]]
  attach(chat, buf, function()
    return chat.input.buf
  end, {
    { "open", "Open the tool call, review or file under the cursor", with(open_at_cursor) },
    { "jump", "Go to the file under the cursor", with(jump) },
    { "next_message", "Your next message", with(move_to_message, 1) },
    { "previous_message", "Your previous message", with(move_to_message, -1) },
  })
  vim.keymap.set("n", "i", function()
    chat:focus()
    vim.cmd.startinsert({ bang = true })
  end, { buffer = buf, desc = "Write a message" })
  chat.questions:attach(buf)
end

---@param chat margent.Chat
---@param buf integer
function M.input(chat, buf)
  local input = chat.input
  local function send()
    local message = input:take()
    if message then
      chat:send(message)
    end
  end
  ---@param edge string A line, as `line()` names it.
  ---@return fun(): boolean
  local function at(edge)
    return function()
      return vim.fn.pumvisible() == 0 and vim.fn.line(".") == (tonumber(edge) or vim.fn.line(edge))
    end
  end
  local function older()
    if input:text() == "" and chat.transcript:queued()[1] then
      chat:unqueue()
    else
      input:recall(1)
    end
  end
  local function newer()
    input:recall(-1)
  end
  local function paste()
    actions.paste_image(chat)
  end
  local function detach()
    input:detach()
  end
  attach(chat, buf, function()
    return chat.transcript.view.buf
  end, {
    { "send", "Send", send },
    { "send_insert", "Send, from Insert mode too", send, modes = BOTH_MODES },
    {
      "older",
      "Take back a queued message, or recall an older one",
      older,
      modes = BOTH_MODES,
      when = at("1"),
    },
    { "newer", "Recall a newer message", newer, modes = BOTH_MODES, when = at("$") },
    { "paste_image", "Attach the clipboard's image (Insert mode)", paste, modes = { "i" } },
    { "detach", "Drop the last attachment", detach },
  })
end

return M
