-- Reads an image from the system clipboard, which Neovim's registers cannot hold.
local M = {}

local TIMEOUT_MS = 5000
local PNG = "\137PNG"
local POWERSHELL = [[
Add-Type -AssemblyName System.Windows.Forms
$png = New-Object IO.MemoryStream
[Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png)
[Convert]::ToBase64String($png.ToArray())
]]

---@return string[] cmd
---@return fun(output: string): string? decode
local function reader()
  if vim.fn.has("mac") == 1 then
    return { "osascript", "-e", "the clipboard as «class PNGf»" }, function(output)
      return (vim.text.hexdecode(output:match("PNGf(%x+)") or ""))
    end
  elseif vim.fn.has("win32") == 1 or vim.fn.has("wsl") == 1 then
    return { "powershell.exe", "-NoProfile", "-Sta", "-Command", POWERSHELL }, function(output)
      return vim.base64.decode(vim.trim(output))
    end
  elseif vim.env.WAYLAND_DISPLAY then
    return { "wl-paste", "--no-newline", "--type", "image/png" }, tostring
  end
  return { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" }, tostring
end

---@return string
function M.program()
  return reader()[1]
end

---@param done fun(problem: string?, image: margent.Attachment?)
function M.read_image(done)
  local cmd, decode = reader()
  if vim.fn.executable(cmd[1]) == 0 then
    return done(("Pasting an image needs %s, which is not installed"):format(cmd[1]))
  end
  local on_exit = vim.schedule_wrap(function(result)
    local png = result.code == 0 and decode(result.stdout)
    if png and vim.startswith(png, PNG) then
      done(nil, { data = vim.base64.encode(png) })
    else
      done("The clipboard holds no image")
    end
  end)
  vim.system(cmd, { timeout = TIMEOUT_MS }, on_exit)
end

return M
