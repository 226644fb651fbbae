# Builds and tools live outside the repository. `make help` lists the targets.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/margent-dev
export CARGO_TARGET_DIR := $(CACHE)/target
DEBUG := $(CARGO_TARGET_DIR)/debug/margent
RELEASE := $(CARGO_TARGET_DIR)/release/margent

# Only the checks get these on PATH, so that `make run` leaves the user's environment alone.
TOOLS := PATH="$(CACHE)/venv/bin:$(CACHE)/tools/bin:$$PATH:$(CACHE)/vscode/bin:$(CACHE)/llama/bin"
PYTEST := $(TOOLS) MARGENT_BIN="$(DEBUG)" pytest
BENCH := $(TOOLS) MARGENT_BIN="$(RELEASE)" PYTHONPATH=tests
NEED := @scripts/need.sh
PACK := node scripts/distribution/pack.mjs
DIST ?= $(CACHE)/dist

# The desktop app is a cargo workspace of its own. Its tests need Linux.
DESKTOP := $(CACHE)/desktop
IN_DESKTOP := cd editors/desktop && CARGO_TARGET_DIR="$(DESKTOP)"
DESKTOP_CHECKS := $(if $(filter Linux,$(shell uname)),lint-desktop test-desktop)

.PHONY: link-order fuzz help run test lint format generate vsix bench pages debug release
.PHONY: lint-rust lint-lua lint-ts lint-python test-rust test-server test-extensions test-acp test-terminal test-nvim test-vscode test-browser test-llama
.PHONY: desktop desktop-page lint-desktop test-desktop
.PHONY: dist lint-release check-targets test-archive test-packaging
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-16s %s\n", $$1, $$2 }'

run: release ## Open Neovim with the plugin, in DIR with your model, or in a demo if you have none
	@scripts/run.sh "$(RELEASE)" "$(DIR)"

test: lint test-rust test-server test-extensions test-acp test-terminal test-archive test-nvim test-browser test-vscode $(DESKTOP_CHECKS) ## Run every check and test

lint: lint-rust lint-lua lint-ts lint-python lint-release ## Check formatting, lints, types and licences

pages: ## Build the browser pages, which cargo then embeds; needs Node.js
	@if scripts/need.sh node; then npm run --silent pages; else echo "The browser pages are left out."; fi

# With the same targets as `cargo test`, so that dependencies are compiled once.
debug: pages
	$(NEED) cargo
	cargo build --locked --workspace --all-targets

release: pages
	$(NEED) cargo
	cargo build --locked --release

lint-rust:
	$(NEED) cargo rust-lints
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

lint-lua:
	$(NEED) nvim lua-lints
	$(TOOLS) stylua --check .
	$(TOOLS) selene lua plugin scripts tests/nvim bench
	export $(TOOLS); VIMRUNTIME="$$(nvim --clean --headless +'lua io.write(vim.env.VIMRUNTIME)' +q)" \
		lua-language-server --check . --checklevel=Warning --logpath "$(CACHE)/lua-language-server"

lint-ts:
	$(NEED) node
	npm run --silent lint

lint-python:
	$(NEED) python
	$(TOOLS) ruff format --check
	$(TOOLS) ruff check
	$(TOOLS) mypy

lint-release:
	$(NEED) cargo node release-lints
	$(TOOLS) cargo deny --locked check licenses bans sources
	$(TOOLS) cargo deny --locked --manifest-path editors/desktop/Cargo.toml check --config deny.toml licenses bans sources
	node scripts/distribution/check_npm_licences.mjs
	npx prettier --check --log-level warn scripts/distribution .github
	$(TOOLS) actionlint
	$(TOOLS) shellcheck scripts/*.sh scripts/distribution/*.sh

check-targets: desktop-page ## Type-check and lint the server and the desktop app for macOS and Windows
	$(NEED) cargo targets
	export PATH="$(CACHE)/targets/bin:$$PATH" TARGET_CC="$(CURDIR)/scripts/distribution/no_c.sh" TARGET_AR="$(CURDIR)/scripts/distribution/no_c.sh"; \
	for target in $(or $(TARGETS),aarch64-apple-darwin x86_64-pc-windows-msvc); do \
		for folder in . editors/desktop; do \
			cargo clippy --locked --manifest-path $$folder/Cargo.toml --workspace --all-targets \
				--target $$target --target-dir "$(CACHE)/other-targets" -- -D warnings || exit; \
		done; \
	done

desktop-page:
	$(NEED) cargo node webview
	npm run --silent --workspace editors/desktop build

# Clippy runs as the compiler of a build, since `cargo clippy` would go through every dependency again.
lint-desktop: desktop-page ## Check the desktop app's Rust
	$(NEED) rust-lints
	$(IN_DESKTOP) cargo fmt --check
	$(IN_DESKTOP) RUSTC_WORKSPACE_WRAPPER=clippy-driver cargo rustc --locked -- -D warnings

test-rust: ## Run the unit tests, and check that generated files are current
	$(NEED) cargo services
	cargo test --locked --workspace

test-server: debug ## Test the binary against a scripted model; ARGS go to pytest
	$(NEED) python services
	$(PYTEST) tests/server tests/service --numprocesses 4 $(ARGS)

test-extensions: debug ## Test MCP, hooks, plugins, skills and sub-agents, with real MCP servers
	$(NEED) cargo python services mcp
	export PATH="$(CACHE)/peers/bin:$$PATH"; $(PYTEST) tests/extensions --numprocesses 4 $(ARGS)

test-acp: debug ## Test `margent acp` with the protocol's own SDK as the client
	$(NEED) python services acp
	export PATH="$(CACHE)/peers/bin:$$PATH"; $(PYTEST) tests/acp --numprocesses 4 $(ARGS)

test-terminal: debug ## Test the terminal chat through a pseudo-terminal
	$(NEED) python services man
	$(PYTEST) tests/terminal --numprocesses 2 $(ARGS)

test-nvim: debug ## Test the plugin in a real Neovim
	$(NEED) python services nvim
	$(PYTEST) tests/nvim $(ARGS)

test-browser: debug ## Test the chat and settings pages in a real Chromium
	$(NEED) python node chromium
	$(PYTEST) tests/browser $(ARGS)

# VS Code moves the focus by itself while it loads, so a test that fails gets one more try in a new window.
test-vscode: debug ## Test the extension in a real VS Code
	$(NEED) python services nvim node vscode
	MARGENT_BIN="$(DEBUG)" npm run --silent package
	$(PYTEST) tests/vscode $(ARGS) || $(PYTEST) tests/vscode --last-failed $(ARGS)

test-desktop: debug desktop-page ## Test the desktop app in a real window, under Xvfb
	$(NEED) python services screen
	$(IN_DESKTOP) cargo build --locked
	MARGENT_DESKTOP_BIN="$(DESKTOP)/debug/margent-desktop" $(PYTEST) tests/desktop $(ARGS)

test-archive: debug ## Test the release archive, made from the debug build
	$(NEED) python node man
	$(PYTEST) tests/packaging/test_archive.py $(ARGS)

test-packaging: release ## Install Margent in each way and use it; makes two more release builds
	$(NEED) python services man nvim node vscode
	$(TOOLS) MARGENT_BIN="$(RELEASE)" pytest tests/packaging $(ARGS)

test-llama: debug ## Test the three wires against a real llama-server; downloads a 700 MB model
	$(NEED) python llama
	MARGENT_GGUF="$(CACHE)/smollm2.gguf" $(PYTEST) tests/llama $(ARGS)

link-order: pages ## Record which functions start-up runs, so that release builds link them together (Linux)
	$(NEED) cargo python valgrind
	CARGO_PROFILE_RELEASE_STRIP=false cargo build --locked --release
	$(BENCH) python bench/link_order.py

fuzz: ## Fuzz our own parsers, for SECONDS each (60 by default)
	$(NEED) cargo
	scripts/fuzz.sh $(or $(SECONDS),60) $(ARGS)

format: ## Format all code
	$(NEED) cargo rust-lints lua-lints node python
	cargo fmt --all
	$(IN_DESKTOP) cargo fmt
	$(TOOLS) stylua .
	npm run --silent format
	npx prettier --write --log-level warn scripts/distribution .github
	$(TOOLS) ruff format

generate: ## Rewrite the files that are generated from the Rust types
	$(NEED) cargo
	UPDATE_EXPECT=1 cargo test --locked --workspace --test generated

dist: $(if $(BIN),,release) ## Write the release archive into DIST, from the release build or from BIN
	$(NEED) cargo node
	$(PACK) archive "$(or $(BIN),$(RELEASE))" "$(DIST)"

vsix: release ## Package the VS Code extension with the server inside
	$(NEED) node
	$(PACK) vsix "$(RELEASE)" "$(DIST)"

desktop: desktop-page release ## Package the desktop app with the server inside
	CARGO_TARGET_DIR="$(DESKTOP)" $(PACK) desktop "$(RELEASE)" "$(DIST)"

bench: vsix ## Measure Margent beside Codex and pi, then the stores, extensions, completion and editors (Linux)
	$(NEED) python services peers acp nvim vscode
	export PATH="$(CACHE)/peers/bin:$$PATH"; $(BENCH) python bench/agent_bench.py --agents margent codex pi
	export PATH="$(CACHE)/peers/bin:$$PATH"; $(BENCH) python bench/terminal_bench.py
	$(BENCH) python bench/store_bench.py
	$(BENCH) python bench/extension_bench.py
	$(BENCH) python bench/completion_bench.py
	$(BENCH) python bench/acp_bench.py
	$(BENCH) python bench/service_bench.py
	$(BENCH) python bench/nvim_bench.py
	$(BENCH) python bench/chat_bench.py
	$(BENCH) python bench/scale_bench.py
