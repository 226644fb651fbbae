-- Builds the server in the background. Plugin managers kill a build hook that takes this long.
local binary = require("margent.binary")
local ui = require("margent.ui")

local M = {}

local COMMAND = { "cargo", "build", "--release", "--locked" }
local ERROR_LINES = 15

local running = false

---@param output string
---@return string
local function last_lines(output)
  local lines = vim.tbl_filter(function(line)
    return line:find("%S") ~= nil and not line:find("^%s*Building %[")
  end, vim.split(output, "[\r\n]"))
  return table.concat(lines, "\n", math.max(1, #lines - ERROR_LINES + 1))
end

---@param on_built function
function M.start(on_built)
  if running then
    return ui.notify("The server is already being built")
  elseif vim.fn.executable("cargo") == 0 then
    return ui.notify("Building needs cargo. Install Rust from https://rustup.rs", vim.log.levels.ERROR)
  end
  running = true
  ui.notify("Building the server in the background")

  local output, shown = {}, nil
  local on_output = vim.schedule_wrap(function(_, chunk)
    table.insert(output, chunk)
    local done, total = (chunk or ""):match(".*%] +(%d+)/(%d+)")
    local percent = done and math.floor(100 * done / total)
    if percent and percent ~= shown and vim.fn.mode() ~= "c" then
      shown = percent
      vim.api.nvim_echo({ { ("Margent: building the server, %d%%"):format(percent) } }, false, {})
    end
  end)
  local on_exit = vim.schedule_wrap(function(result)
    running = false
    if result.code == 0 and result.signal == 0 then
      ui.notify("The server is built")
      on_built()
    else
      vim.notify("Margent: the build failed\n" .. last_lines(table.concat(output)), vim.log.levels.ERROR)
    end
  end)
  vim.system(COMMAND, {
    cwd = binary.plugin_dir,
    stderr = on_output,
    env = {
      CARGO_TARGET_DIR = binary.plugin_dir .. "/target",
      CARGO_TERM_COLOR = "never",
      CARGO_TERM_PROGRESS_WHEN = "always",
      CARGO_TERM_PROGRESS_WIDTH = "80",
    },
  }, on_exit)
end

return M
