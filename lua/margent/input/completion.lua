-- Completes `/command` and `@mention` as they are typed. The server does the matching.
local embedded = require("margent.language.embedded")

local api = vim.api

local M = {}

local KINDS = vim.lsp.protocol.CompletionItemKind

---@class margent.Completer
---@field server margent.Server
---@field has_plugin? boolean A completion plugin asks in this Insert mode, so the menu is left to it.

---@type table<integer, margent.Completer>
local completers = {}

---@return string
local function before_cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return table.concat(api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

---@param text string
---@return boolean
local function can_complete(text)
  return (text:find("^/[^\n]*$") or (" " .. text):find("%s@%S*$")) ~= nil
end

---@param completions margent.Completions
---@param position lsp.Position
---@return lsp.CompletionItem[]
local function to_lsp(completions, position)
  local start = position.character - vim.str_utfindex(completions.prefix, "utf-16")
  local range = { start = { line = position.line, character = start }, ["end"] = position }
  local items = {}
  for index, item in ipairs(completions.items) do
    items[index] = {
      label = item.text,
      labelDetails = item.detail and { description = item.detail },
      kind = item.text:find("^/") and KINDS.Keyword or item.text:find('/"?$') and KINDS.Folder or KINDS.File,
      textEdit = { range = range, newText = item.text },
      -- Every item matches alike, so a plugin keeps the server's choice and order.
      filterText = completions.prefix,
      sortText = ("%04d"):format(index),
    }
  end
  return items
end

---@type margent.Embedded
local language_server = {
  name = "margent-input",
  capabilities = { completionProvider = { triggerCharacters = { "@", "/", ".", ":", "-" } } },
  handlers = {
    ["textDocument/completion"] = function(params, done)
      local completer, text = completers[api.nvim_get_current_buf()], before_cursor()
      if completer then
        completer.has_plugin = true
      end
      if not (completer and can_complete(text)) then
        return done({ isIncomplete = true, items = {} })
      end
      completer.server:request("agent/complete", { text = text }, function(_, completions)
        done({ isIncomplete = true, items = completions and to_lsp(completions, params.position) or {} })
      end)
    end,
  },
}

---@param completions margent.Completions
local function show(completions)
  local items = vim.tbl_map(function(item)
    -- The server matches fuzzily, so Neovim must not filter by prefix.
    return { word = item.text, menu = item.detail, equal = 1 }
  end, completions.items)
  if #items == 1 and items[1].word == completions.prefix then
    items = {}
  end
  if #items > 0 or vim.fn.pumvisible() == 1 then
    vim.fn.complete(vim.fn.col(".") - #completions.prefix, items)
  end
end

---Opens Neovim's own menu for the text before the cursor.
---@param buf integer
local function offer(buf)
  local completer, text = completers[buf], before_cursor()
  if completer.has_plugin then
    return
  elseif can_complete(text) then
    completer.server:request("agent/complete", { text = text }, function(_, completions)
      local typing = api.nvim_get_current_buf() == buf and vim.fn.mode() == "i"
      if completions and typing and not completer.has_plugin and before_cursor() == text then
        show(completions)
      end
    end)
  elseif vim.fn.complete_info({ "mode" }).mode == "eval" then
    show({ prefix = "", items = {} })
  end
end

---For 'omnifunc'. The menu opens when the server answers.
---@return integer
function M.omnifunc()
  local buf = api.nvim_get_current_buf()
  completers[buf].has_plugin = nil
  offer(buf)
  return -3
end

---@param buf integer
---@param server margent.Server
function M.attach(buf, server)
  completers[buf] = { server = server }
  vim.bo[buf].completeopt = "menuone,noselect"
  vim.bo[buf].omnifunc = "v:lua.require'margent.input.completion'.omnifunc"
  embedded.attach(language_server, buf)

  local asked ---@type string?
  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      local text = before_cursor()
      if text ~= asked and vim.fn.complete_info({ "selected" }).selected < 0 then
        asked = text
        offer(buf)
      end
    end,
  })
  api.nvim_create_autocmd("InsertEnter", {
    buffer = buf,
    callback = function()
      asked, completers[buf].has_plugin = nil, nil
    end,
  })

  for key, step in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    -- Neovim's own map only jumps in snippets. Any other is likely a completion plugin's, and stays.
    local taken = vim.fn.maparg(key, "i", false, true)
    if not taken.lhs or (taken.desc or ""):find("vim.snippet", 1, true) then
      vim.keymap.set("i", key, function()
        return vim.fn.pumvisible() == 1 and step or key
      end, { buffer = buf, expr = true, desc = "Choose a completion" })
    end
  end
end

return M
