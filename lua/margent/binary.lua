-- Finds the server.
local config = require("margent.config")

local M = {}

M.plugin_dir = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h")

---@return string[]? cmd
---@return string? problem
function M.find()
  local cmd = config.get().cmd
  if cmd then
    local program = vim.fn.exepath(vim.fs.normalize(cmd[1], { expand_env = false }))
    if program == "" then
      return nil, ("The `cmd` option names %s, which is not a program that can be run."):format(cmd[1])
    end
    return { vim.fn.fnamemodify(program, ":p"), unpack(cmd, 2) }
  end
  for _, candidate in ipairs({ M.plugin_dir .. "/target/release/margent", "margent" }) do
    local program = vim.fn.exepath(candidate)
    if program ~= "" then
      return { program, "lsp" }
    end
  end
  return nil, "The Margent server is not installed. Run :Margent build, or put `margent` on your PATH."
end

---@param server_version? string
---@return string? problem
function M.mismatch(server_version)
  local version = require("margent.version")
  if server_version == version then
    return nil
  end
  local program = (M.find() or { "margent" })[1]
  local advice = "Run :Margent build, or update that program."
  if config.get().cmd then
    advice = "Update that program, or change the `cmd` option."
  end
  local message = "The server %s is version %s, but the plugin is %s. %s"
  return message:format(program, server_version or "unknown", version, advice)
end

return M
