-- The message being written: its text, its attachments, and the history behind it.
local completion = require("margent.input.completion")
local panel = require("margent.panel")
local ui = require("margent.ui")

local api = vim.api
local namespace = api.nvim_create_namespace("margent.input")

---@class margent.Message
---@field text string
---@field attachments margent.Attachment[]

---@class margent.Input
---@field buf? integer
---@field attachments margent.Attachment[]
---@field private server margent.Server
---@field private on_buffer fun(buf: integer)
---@field private history string[] Newest first. Index 0 is the draft, and an edited entry keeps its edits.
---@field private position integer
local Input = {}
Input.__index = Input

---@param server margent.Server
---@param on_buffer fun(buf: integer)
---@return margent.Input
function Input.new(server, on_buffer)
  return setmetatable(
    { server = server, on_buffer = on_buffer, attachments = {}, history = {}, position = 0 },
    Input
  )
end

---The buffer, made afresh if the user deleted it.
---@return integer
function Input:buffer()
  if not (self.buf and api.nvim_buf_is_loaded(self.buf)) then
    ui.wipe(self.buf)
    self.buf = ui.scratch("margent-input", vim.fs.basename(self.server.root))
    completion.attach(self.buf, self.server)
    api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
      buffer = self.buf,
      callback = function()
        self:draw()
      end,
    })
    self.on_buffer(self.buf)
    vim.bo[self.buf].textwidth = 0
    vim.bo[self.buf].filetype = "margent-input"
    self:draw()
  end
  return self.buf
end

---@return string
function Input:text()
  return table.concat(api.nvim_buf_get_lines(self:buffer(), 0, -1, true), "\n")
end

---@param text string
function Input:set_text(text)
  local lines = vim.split(text, "\n")
  api.nvim_buf_set_lines(self:buffer(), 0, -1, true, lines)
  for _, win in ipairs(ui.windows(self.buf)) do
    api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
  end
  self:draw()
end

---@param attachment margent.Attachment
---@return string
local function label(attachment)
  if attachment.data then
    return ("image (%d KB)"):format(math.ceil(#attachment.data * 3 / 4 / 1024))
  end
  local name = attachment.path and vim.fs.basename(attachment.path) or "selection"
  return ("%s:%d-%d"):format(name, attachment.startLine, attachment.endLine)
end

function Input:draw()
  local buf = self:buffer()
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local last = api.nvim_buf_line_count(buf) - 1
  api.nvim_buf_set_extmark(buf, namespace, last, 0, {
    virt_text = self:text() == "" and { { "Ask anything, / or @file", "MargentMuted" } } or nil,
    virt_text_pos = "overlay",
    virt_lines = vim.tbl_map(function(attachment)
      return { { "+ " .. vim.fn.strtrans(label(attachment)), "MargentInfo" } }
    end, self.attachments),
  })
  panel.fit_input(buf)
end

---@param attachments margent.Attachment[]
function Input:attach(attachments)
  vim.list_extend(self.attachments, attachments)
  self:draw()
end

function Input:detach()
  table.remove(self.attachments)
  self:draw()
end

---Takes the message out. A draft that was set aside to look at the history comes back.
---@return margent.Message?
function Input:take()
  local message = { text = self:text():gsub("^%s*\n", ""):gsub("%s+$", ""), attachments = self.attachments }
  if message.text == "" and #message.attachments == 0 then
    return nil
  end
  local draft = self.position > 0 and self.history[0] or ""
  self.attachments, self.position = {}, 0
  self:set_text(draft)
  return message
end

---Puts a message back, before whatever has been typed since.
---@param message margent.Message
function Input:restore(message)
  local typed = self:text()
  self:set_text(typed == "" and message.text or message.text .. "\n\n" .. typed)
  self:attach(message.attachments)
end

---@param step 1|-1 Older or newer.
function Input:recall(step)
  local function move()
    if self.history[self.position + step] then
      self.history[self.position] = self:text()
      self.position = self.position + step
      self:set_text(self.history[self.position])
    end
  end
  if self.position > 0 then
    return move()
  elseif step > 0 then
    local typed = self:text()
    self.server:request("agent/inputHistory", {}, function(_, result)
      if self.position > 0 then
        move()
      elseif result and typed == self:text() then
        self.history = result.inputs
        move()
      end
    end)
  end
end

return Input
