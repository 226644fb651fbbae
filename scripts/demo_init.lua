-- What `make run` gives Neovim: this checkout as a plugin, the server in $MARGENT_BIN, and an open panel.
local script = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p")
local checkout = vim.fs.dirname(vim.fs.dirname(script))

-- Plugin managers reset 'runtimepath', so this waits until the user's own configuration has run.
vim.api.nvim_create_autocmd("VimEnter", {
  once = true,
  callback = vim.schedule_wrap(function()
    vim.opt.runtimepath:prepend(checkout)
    vim.cmd.runtime("plugin/margent.lua")
    vim.cmd.helptags({ vim.fn.fnameescape(checkout .. "/doc"), mods = { emsg_silent = true } })
    if vim.env.MARGENT_BIN then
      require("margent").setup({ cmd = { vim.env.MARGENT_BIN, "lsp" } })
    end
    vim.cmd.Margent()
    vim.cmd.startinsert()
  end),
})
