#!/bin/sh
# Succeeds if the first Neovim on PATH can run the plugin.
exec nvim --clean --headless +'execute has("nvim-0.11") ? "quit" : "cquit"' >/dev/null 2>&1 </dev/null
