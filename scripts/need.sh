#!/bin/sh
# Usage: need.sh NAME...
# Makes sure of each tool: installs it into the development cache, or says exactly what to install.
set -eu
cd "$(dirname "$0")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/margent-dev
mkdir -p "$cache"

has() { command -v "$1" >/dev/null 2>&1; }

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# conda FOLDER PROGRAM PACKAGE URL: the pinned build where micromamba can fetch it, else the user's own.
conda() {
    [ -x "$cache/$1/bin/$2" ] && return
    if has micromamba; then
        echo "Installing $3 into $cache/$1" >&2
        verb=create
        [ -d "$cache/$1/conda-meta" ] && verb=install
        micromamba "$verb" --quiet --yes --prefix "$cache/$1" --override-channels --channel conda-forge "$3" >&2
    elif ! has "$2"; then
        fail "$2 is missing. Install $3 from $4," \
            "or install micromamba (https://mamba.readthedocs.io), and this will fetch it for you."
    fi
}

# system PROGRAM PACKAGE
system() {
    has "$1" || install_package "$@"
}

# install_package WHAT PACKAGE
install_package() {
    if [ "$(id -u)" != 0 ] || ! has apt-get; then
        fail "$1 is missing. Install it with your package manager; on Debian: sudo apt-get install $2"
    fi
    echo "Installing $2" >&2
    [ -n "${apt_updated:-}" ] || apt-get update -qq
    apt_updated=yes
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$2" >/dev/null
}

# venv FOLDER REQUIREMENTS
venv() {
    cmp -s "$2" "$cache/$1/requirements.txt" && return
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "Python 3.11 or later is missing. Install it from https://www.python.org/downloads/"
    echo "Installing $2 into $cache/$1" >&2
    python3 -m venv "$cache/$1" || fail "Python cannot make a venv. On Debian: sudo apt-get install python3-venv"
    "$cache/$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2"
    cp "$2" "$cache/$1/requirements.txt"
}

node_at_least() {
    node -e "process.exit(parseInt(process.versions.node) < $1 ? 1 : 0)" 2>/dev/null ||
        fail "Node.js $1 or later is missing. Install it, with npm, from https://nodejs.org"
}

# npm_locked FOLDER SOURCE: the packages that SOURCE's lock file pins, and a Node.js that runs them.
npm_locked() {
    conda peers node nodejs=22 https://nodejs.org
    cmp -s "$2/package-lock.json" "$cache/$1/installed" && return
    PATH=$cache/peers/bin:$PATH
    node_at_least 22
    echo "Installing $2/package.json into $cache/$1" >&2
    mkdir -p "$cache/$1"
    cp "$2"/package*.json "$cache/$1"
    (cd "$cache/$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    cp "$2/package-lock.json" "$cache/$1/installed"
}

for name in "$@"; do
    case $name in
    cargo)
        has cargo || fail "Rust is missing. Install 1.95 or later from https://rustup.rs"
        system cc build-essential
        ;;
    rust-lints)
        { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 ||
            fail "rustfmt or clippy is missing. Install them with: rustup component add rustfmt clippy"
        ;;
    nvim)
        conda tools nvim nvim=0.12.2 https://neovim.io
        PATH=$cache/tools/bin:$PATH scripts/nvim_is_recent.sh ||
            fail "Your Neovim is older than 0.11. Install a newer one from https://neovim.io"
        ;;
    lua-lints)
        conda tools stylua stylua=2.5.2 https://github.com/JohnnyMorganz/StyLua
        conda tools selene selene=0.29.0 https://github.com/Kampfkarren/selene
        conda tools lua-language-server lua-language-server=3.17.1 https://luals.github.io
        ;;
    release-lints)
        conda tools cargo-deny cargo-deny=0.19.0 https://github.com/EmbarkStudios/cargo-deny
        conda tools actionlint actionlint=1.7.12 https://github.com/rhysd/actionlint
        conda tools shellcheck shellcheck=0.11.0 https://www.shellcheck.net
        ;;
    targets)
        system llvm-rc llvm
        # A standard library suits only its own release of the compiler.
        if has micromamba; then
            conda targets rustc rust=1.96.0 https://rustup.rs
            for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
                [ -d "$cache/targets/lib/rustlib/$target" ] || micromamba install --quiet --yes \
                    --prefix "$cache/targets" --override-channels --channel conda-forge "rust-std-$target=1.96.0"
            done
        else
            has rustup || fail "Adding targets needs rustup. Install it from https://rustup.rs"
            rustup target add aarch64-apple-darwin x86_64-pc-windows-msvc
        fi
        ;;
    python)
        venv venv requirements-dev.txt
        ;;
    node)
        node_at_least 20
        if ! cmp -s package-lock.json node_modules/.installed; then
            has npm || fail "npm is missing. Install it, with Node.js, from https://nodejs.org"
            npm ci --no-audit --no-fund --loglevel=error
            cp package-lock.json node_modules/.installed
        fi
        ;;
    vscode)
        conda vscode code-server code-server=4.114.0 https://github.com/coder/code-server
        system chromium chromium
        ;;
    chromium)
        system chromium chromium
        ;;
    webview)
        if [ "$(uname)" = Linux ]; then
            system pkg-config pkg-config
            pkg-config --exists webkit2gtk-4.1 || install_package WebKitGTK libwebkit2gtk-4.1-dev
            pkg-config --exists dbus-1 || install_package libdbus libdbus-1-dev
        fi
        ;;
    screen)
        [ "$(uname)" = Linux ] || fail "The desktop app's tests run only on Linux."
        system Xvfb xvfb
        system openbox openbox
        system xdotool xdotool
        system dbus-daemon dbus-daemon
        system WebKitWebDriver webkit2gtk-driver
        ;;
    services)
        system git git
        system openssl openssl
        system redis-server redis-server
        [ "$(uname)" != Linux ] || system bwrap bubblewrap
        ;;
    man)
        system man man-db
        ;;
    valgrind)
        system valgrind valgrind
        ;;
    peers)
        system ip iproute2
        system rg ripgrep
        conda peers node nodejs=22 https://nodejs.org
        peers="@openai/codex@0.177.4 @earendil-works/pi-coding-agent@1.11.0"
        if [ "$(cat "$cache/peers/installed" 2>/dev/null)" != "$peers" ]; then
            PATH=$cache/peers/bin:$PATH
            node_at_least 22
            # shellcheck disable=SC2086
            npm install --global --prefix "$cache/peers" --no-audit --no-fund --loglevel=error $peers
            echo "$peers" >"$cache/peers/installed"
        fi
        ;;
    mcp)
        npm_locked mcp tests/extensions/peers
        ;;
    acp)
        npm_locked acp tests/acp/sdk
        ;;
    llama)
        conda llama llama-server 'llama.cpp=9222=cpu*' https://github.com/ggml-org/llama.cpp
        if [ ! -f "$cache/smollm2.gguf" ]; then
            venv gguf tests/llama/requirements.txt
            "$cache/gguf/bin/python" tests/llama/make_model.py "$cache/smollm2.gguf"
        fi
        ;;
    *)
        fail "need.sh: nothing is called $name"
        ;;
    esac
done
