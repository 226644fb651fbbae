-- Completes `/command` and `@path` as they are typed. The server does the matching.
local api = vim.api

local M = {}

---@return string
local function before_cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return table.concat(api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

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

---@param buf integer
---@param server margent.Server
function M.attach(buf, server)
  vim.bo[buf].completeopt = "menuone,noselect"
  local asked ---@type string?

  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      local text = before_cursor()
      if text == asked or vim.fn.complete_info({ "selected" }).selected >= 0 then
        return
      end
      asked = text
      if text:find("^/[^\n]*$") or (" " .. text):find("%s@%S*$") then
        server:request("agent/complete", { text = text }, function(_, completions)
          local typing = api.nvim_get_current_buf() == buf and vim.fn.mode() == "i"
          if completions and typing and before_cursor() == text then
            show(completions)
          end
        end)
      elseif vim.fn.complete_info({ "mode" }).mode == "eval" then
        show({ prefix = "", items = {} })
      end
    end,
  })

  for key, step in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    vim.keymap.set("i", key, function()
      return vim.fn.pumvisible() == 1 and step or key
    end, { buffer = buf, expr = true, desc = "Choose a completion" })
  end
end

return M
