-- `:Margent` and its subcommands.
local actions = require("margent.actions")
local config = require("margent.config")
local fix = require("margent.language.fix")
local ui = require("margent.ui")
local workspaces = require("margent.workspaces")

local api = vim.api
local current = workspaces.current

local M = {}

---@alias margent.Invocation vim.api.keyset.create_user_command.command_args

---@class margent.Subcommand
---@field run fun(argument: string?, invocation: margent.Invocation)
---@field takes? string[] The argument's completions. Absent when it takes no argument.

---@param invocation margent.Invocation
---@return margent.Attachment[]
local function selection(invocation)
  if invocation.range == 0 then
    return {}
  end
  local name = api.nvim_buf_get_name(0)
  local lines = api.nvim_buf_get_lines(0, invocation.line1 - 1, invocation.line2, true)
  return {
    {
      path = vim.bo.buftype == "" and name ~= "" and name or nil,
      startLine = invocation.line1,
      endLine = invocation.line2,
      text = table.concat(lines, "\n") .. "\n",
    },
  }
end

---@param name string
---@param picker fun(chat: margent.Chat)
---@param values string[]
---@return margent.Subcommand
local function setting(name, picker, values)
  return {
    takes = values,
    run = function(value)
      if not value then
        picker(current())
      elseif #values > 0 and not vim.list_contains(values, value) then
        ui.notify(("The %s is one of %s"):format(name, table.concat(values, ", ")), vim.log.levels.ERROR)
      else
        current():configure({ [name] = value })
      end
    end,
  }
end

---@param chat margent.Chat
---@return boolean
local function has_changes(chat)
  return chat.questions:reviews()[1] ~= nil
end

---@param act fun(questions: margent.Questions)
---@return margent.Subcommand
local function on_changes(act)
  return {
    run = function()
      act(current(has_changes).questions)
    end,
  }
end

---@type table<string, margent.Subcommand>
local subcommands = {
  toggle = {
    run = function()
      local chat = current()
      if chat:is_visible() then
        chat:hide()
      else
        chat:focus()
      end
    end,
  },
  ask = {
    takes = {},
    run = function(text, invocation)
      local chat, attachments = current(), selection(invocation)
      if text then
        chat:show()
        chat:send({ text = text, attachments = attachments })
      else
        chat:focus()
        chat.input:attach(attachments)
      end
    end,
  },
  edit = {
    takes = {},
    run = function(text, invocation)
      local chat, buf = current(), api.nvim_get_current_buf()
      local function start(typed)
        if typed and typed:find("%S") then
          chat.inline:start({ buf = buf, first = invocation.line1, last = invocation.line2, text = typed })
        end
      end
      if text then
        start(text)
      else
        vim.ui.input({ prompt = "Change: " }, start)
      end
    end,
  },
  fix = {
    run = function(_, invocation)
      local request = fix.request(api.nvim_get_current_buf(), invocation.line1, invocation.line2)
      if request then
        current().inline:start(request)
      else
        ui.notify("There is no diagnostic here")
      end
    end,
  },
  changes = on_changes(function(questions)
    questions.stage:open_list()
  end),
  next = on_changes(function(questions)
    questions.stage:move(1)
  end),
  previous = on_changes(function(questions)
    questions.stage:move(-1)
  end),
  ["accept-all"] = on_changes(function(questions)
    questions:answer_all(true)
  end),
  ["reject-all"] = on_changes(function(questions)
    questions:answer_all(false)
  end),
  review = {
    run = function()
      current(function(chat)
        return chat.questions:next() ~= nil
      end):answer()
    end,
  },
  cancel = {
    run = function()
      current(function(chat)
        return chat.session:is_running()
      end):cancel()
    end,
  },
  new = {
    run = function()
      local chat = current()
      chat.session:create(chat:reporter())
      chat:focus()
    end,
  },
  resume = {
    takes = {},
    run = function(id)
      actions.resume(current(), id)
    end,
  },
  sessions = {
    takes = {},
    run = function(query)
      actions.pick_session(current(), query)
    end,
  },
  model = setting("model", actions.pick_model, {}),
  effort = setting("effort", actions.pick_effort, actions.EFFORTS),
  mode = setting(
    "mode",
    actions.pick_mode,
    vim.tbl_map(function(mode)
      return mode[1]
    end, actions.MODES)
  ),
  undo = {
    run = function()
      local chat = current()
      chat:show()
      chat:send({ text = "/undo", attachments = {} })
    end,
  },
  paste = {
    run = function()
      local chat = current()
      chat:focus()
      actions.paste_image(chat)
    end,
  },
  build = {
    run = function()
      require("margent.build").start(function()
        for _, chat in pairs(workspaces.chats) do
          chat:upgrade()
        end
      end)
    end,
  },
}

---@param invocation margent.Invocation
function M.run(invocation)
  for _, problem in ipairs(select(2, config.get())) do
    vim.notify_once("Margent: " .. problem, vim.log.levels.WARN)
  end
  local name, argument = vim.trim(invocation.args):match("^(%S*)%s*(.*)$")
  if name == "" then
    name = invocation.range > 0 and "ask" or "toggle"
  end
  local subcommand = subcommands[name]
  if not subcommand then
    ui.notify(("No subcommand `%s`. See :help :Margent"):format(name), vim.log.levels.ERROR)
  elseif argument ~= "" and not subcommand.takes then
    ui.notify(("`%s` takes no argument"):format(name), vim.log.levels.ERROR)
  elseif vim.fn.getcmdwintype() ~= "" then
    ui.notify("Leave the command-line window first", vim.log.levels.ERROR)
  else
    subcommand.run(argument ~= "" and argument or nil, invocation)
  end
end

---@param lead string
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match("M%a*%s+(%S+)%s")
  local words = name and (subcommands[name] or {}).takes or not name and vim.tbl_keys(subcommands) or {}
  local matches = vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
  table.sort(matches)
  return matches
end

return M
