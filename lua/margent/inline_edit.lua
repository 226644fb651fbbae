-- An inline edit: one request about some lines, whose answer is reviewed where those lines are.
local ui = require("margent.ui")

local api = vim.api
local namespace = api.nvim_create_namespace("margent.inline_edit")

---@class margent.InlineRequest
---@field buf integer
---@field first integer From 1.
---@field last integer
---@field text string

---@class margent.InlineEdit
---@field buf? integer The buffer whose edit is under way.
---@field private chat margent.Chat
local InlineEdit = {}
InlineEdit.__index = InlineEdit

---@param chat margent.Chat
---@return margent.InlineEdit
function InlineEdit.new(chat)
  return setmetatable({ chat = chat }, InlineEdit)
end

---@param label? string Without one, the mark goes.
---@param request? margent.InlineRequest
---@private
function InlineEdit:mark(label, request)
  if not (self.buf and api.nvim_buf_is_loaded(self.buf)) then
    return
  end
  local old = api.nvim_buf_get_extmarks(self.buf, namespace, 0, -1, { details = true })[1]
  api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
  if label and (request or old) then
    api.nvim_buf_set_extmark(self.buf, namespace, request and request.first - 1 or old[2], 0, {
      end_row = request and request.last - 1 or old[4].end_row,
      sign_text = "▌",
      sign_hl_group = "MargentInfo",
      virt_text = { { label, "MargentInfo" } },
      strict = false,
    })
  end
end

---@param request margent.InlineRequest
function InlineEdit:start(request)
  local chat = self.chat
  if not (api.nvim_buf_is_loaded(request.buf) and ui.is_file(request.buf)) then
    return ui.notify("Only a file's buffer can be edited", vim.log.levels.ERROR)
  elseif chat.session:is_running() then
    return ui.notify("A turn is running. Wait for it, or use :Margent cancel", vim.log.levels.WARN)
  end
  self:finish()
  self.buf = request.buf
  self:mark("Margent is editing…", request)
  local lines =
    { path = api.nvim_buf_get_name(request.buf), startLine = request.first, endLine = request.last }
  chat.session:request("agent/prompt", { text = request.text, edit = lines }, function(err)
    if err then
      self:finish()
    end
    chat:reporter()(err)
  end)
end

---Shows the answer, unless that would take the keys of a user who has moved on to something else.
---@param entry margent.OpenQuestion
---@return boolean shown
function InlineEdit:offer(entry)
  self:mark(":Margent review shows the change")
  local is_waiting = api.nvim_get_current_buf() == self.buf
    and api.nvim_get_mode().mode == "n"
    and vim.fn.state("mo") == ""
    and vim.fn.getcmdwintype() == ""
  if is_waiting then
    self.chat:answer(entry)
  end
  return is_waiting
end

function InlineEdit:finish()
  self:mark()
  self.buf = nil
end

return InlineEdit
