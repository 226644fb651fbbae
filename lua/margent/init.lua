local M = {}

---Sets options, on top of `vim.g.margent`. Calling it is optional, and it starts nothing.
---@param options? margent.Options
function M.setup(options)
  require("margent.config").set(options or {})
end

---What Margent is doing or waiting for, for a status line. It is empty when idle, and loads nothing.
---@return string
function M.status()
  local workspaces = package.loaded["margent.workspaces"]
  for _, chat in vim.spairs(workspaces and workspaces.chats or {}) do
    if chat.announcer.status ~= "" then
      return chat.announcer.status
    end
  end
  return ""
end

return M
