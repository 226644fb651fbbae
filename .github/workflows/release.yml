name: Release

on:
  push:
    tags: ["v*"]
  # A run by hand on a branch builds everything and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the C library that built it or a newer one, hence Debian 12.
          - { os: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { os: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { os: macos-15 }
          - { os: macos-15-intel }
          - { os: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      SERVER: target/release/margent${{ matrix.suffix }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          version=$(node -p 'require("./vscode-ext/package.json").version')
          [ "$GITHUB_REF_NAME" = "v$version" ] || { echo "The tag must be v$version."; exit 1; }
      - if: runner.os == 'Linux'
        run: scripts/need.sh webview
      - if: runner.os != 'Linux'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: npm ci && npm run pages
      - run: cargo build --locked --release
        env:
          # So that Windows needs no Visual C++ runtime.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      - run: scripts/distribution/smoke.sh "$SERVER"
      - run: node scripts/distribution/pack.mjs archive "$SERVER" release
      - run: node scripts/distribution/pack.mjs vsix "$SERVER" release
      - run: node scripts/distribution/pack.mjs desktop "$SERVER" release
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.os }}
          path: release
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Margent $GITHUB_REF_NAME" ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
