#!/bin/sh
# Usage: run.sh BINARY [FOLDER]
# Opens Neovim with the plugin: in FOLDER with the user's model, or, with none, in a scratch demo project.
set -eu
repo=$(cd "$(dirname "$0")/.." && pwd)
export MARGENT_BIN="$1"
cd "${2:-.}"

if ! "$repo/scripts/nvim_is_recent.sh"; then
    "$repo/scripts/need.sh" nvim
    PATH=${XDG_CACHE_HOME:-$HOME/.cache}/margent-dev/tools/bin:$PATH
fi

if [ ! -t 0 ] || [ ! -t 1 ]; then
    echo "Margent is built: $MARGENT_BIN"
    echo "Neovim needs a terminal, and this is not one. Run \`make run\` in a terminal." >&2
    exit 1
fi

set --
if ! "$MARGENT_BIN" config --has-model >/dev/null; then
    config=$("$MARGENT_BIN" config --path)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"; echo "That was the scripted demo. To use a real model, name it in $config"' EXIT
    "$MARGENT_BIN" demo "$scratch/greeter" >/dev/null
    cd "$scratch/greeter"
    export AGENT_PROVIDER=fake AGENT_HOME="$scratch/home"
    set -- greeter.sh
fi

export MARGENT_INIT="$repo/scripts/demo_init.lua"
nvim --cmd 'lua dofile(vim.env.MARGENT_INIT)' "$@"
