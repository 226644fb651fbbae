-- One chat, and so one server, for each workspace.
local Chat = require("margent.chat")

local M = {}

local ROOT_MARKERS = { ".git", ".hg", ".jj", ".svn" }

---@type table<string, margent.Chat>
M.chats = {}

---The nearest version-control root, else a workspace in use that holds the current folder, else that folder.
---@return string
function M.root()
  local folder = vim.env.AGENT_WORKSPACE or vim.fn.getcwd()
  folder = vim.fs.normalize(vim.uv.fs_realpath(folder) or folder, { expand_env = false })
  if vim.env.AGENT_WORKSPACE then
    return folder
  end
  local marker = vim.fs.find(ROOT_MARKERS, { path = folder, upward = true })[1]
  if marker then
    return vim.fs.dirname(marker)
  end
  for parent in vim.fs.parents(vim.fs.joinpath(folder, "child")) do
    if M.chats[parent] then
      return parent
    end
  end
  return folder
end

---The chat that a command means: the one in sight, else the current folder's.
---@param is_wanted? fun(chat: margent.Chat): boolean Any chat like this beats one that is not.
---@return margent.Chat
function M.current(is_wanted)
  local chats = vim.iter(vim.tbl_values(M.chats))
  local chat = M.chats[vim.b.margent_root] or chats:find(Chat.is_visible)
  if not chat then
    local root = M.root()
    chat = M.chats[root] or Chat.new(root)
    M.chats[root] = chat
  end
  if is_wanted and not is_wanted(chat) then
    return vim.iter(vim.tbl_values(M.chats)):find(is_wanted) or chat
  end
  return chat
end

return M
