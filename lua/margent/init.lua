local M = {}

---Sets options, on top of `vim.g.margent`. Calling it is optional, and it starts nothing.
---@param options? margent.Options
function M.setup(options)
  require("margent.config").set(options or {})
end

return M
