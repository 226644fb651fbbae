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

local names = "toggle ask edit fix review changes next previous accept-all reject-all cancel new sessions resume "
  .. "model mode effort undo paste"
for name in names:gmatch("%S+") do
  local keys = "<Cmd>Margent " .. name .. "<CR>"
  vim.api.nvim_set_keymap("n", "<Plug>(margent-" .. name .. ")", keys, { noremap = true })
end
for _, name in ipairs({ "ask", "edit", "fix" }) do
  local keys = ":Margent " .. name .. "<CR>"
  vim.api.nvim_set_keymap("x", "<Plug>(margent-" .. name .. ")", keys, { noremap = true, silent = true })
end

vim.api.nvim_create_autocmd("DiagnosticChanged", {
  group = vim.api.nvim_create_augroup("margent", {}),
  desc = "Offer Fix with Margent among the code actions",
  callback = function(event)
    if vim.tbl_get(event, "data", "diagnostics", 1) then
      require("margent.language.fix").offer(event.buf)
    end
  end,
})
