local Server = require("margent.server")
local binary = require("margent.binary")
local clipboard = require("margent.input.clipboard")
local config = require("margent.config")

local health = vim.health

local M = {}

local TIMEOUT_MS = 10 * 1000
local REPORTS = { info = health.ok, warning = health.warn, error = health.error }

local function check_plugin()
  health.start("Plugin")
  health.ok(("Margent %s on Neovim %s"):format(require("margent.version"), vim.version()))
  for _, problem in ipairs(select(2, config.get())) do
    health.error(problem)
  end
  if vim.fn.executable(clipboard.program()) == 0 then
    health.info(("Install %s to paste images."):format(clipboard.program()))
  end
end

---Asks a server of its own, so that the answer is true of the binary and settings as they are now.
---@return margent.RequestError?
---@return margent.ServerInfo?
local function fetch_info()
  local server = Server.new(require("margent.workspaces").root())
  local reply ---@type { err: margent.RequestError?, info: margent.ServerInfo? }?
  server:request("agent/info", {}, function(err, info)
    reply = reply or { err = err, info = info }
  end)
  vim.wait(TIMEOUT_MS, function()
    return reply ~= nil
  end, 10)
  server:stop()
  reply = reply or { err = { message = "The server did not answer in time." } }
  return reply.err, reply.info
end

function M.check()
  check_plugin()
  health.start("Server")
  local cmd, problem = binary.find()
  if not cmd then
    local cargo = vim.fn.executable("cargo") == 0 and "Building needs Rust: https://rustup.rs" or nil
    return health.error(assert(problem), cargo)
  end
  health.info("Command: " .. table.concat(cmd, " "))
  local err, info = fetch_info()
  if not info then
    return health.error(assert(err).message)
  end
  local mismatch = binary.mismatch(info.version)
  if mismatch then
    health.warn(mismatch)
  else
    health.ok("Version " .. info.version)
  end
  health.info("Log: " .. vim.lsp.log.get_filename())

  health.start("Set-up")
  for _, check in ipairs(info.checks) do
    REPORTS[check.level](check.name .. ": " .. check.message)
  end
end

return M
