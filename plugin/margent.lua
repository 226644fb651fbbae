if vim.g.loaded_margent then
  return
end
vim.g.loaded_margent = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Margent needs Neovim 0.11 or later", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Margent", function(invocation)
  require("margent.commands").run(invocation)
end, {
  desc = "Toggle the Margent panel, or run a subcommand",
  nargs = "*",
  range = true,
  complete = function(lead, line, column)
    return require("margent.commands").complete(lead, line:sub(1, column))
  end,
})

for name in ("toggle ask review cancel new sessions resume model mode effort undo paste"):gmatch("%S+") do
  local keys = "<Cmd>Margent " .. name .. "<CR>"
  vim.api.nvim_set_keymap("n", "<Plug>(margent-" .. name .. ")", keys, { noremap = true })
end
vim.api.nvim_set_keymap("x", "<Plug>(margent-ask)", ":Margent ask<CR>", { noremap = true, silent = true })
