#!/bin/sh
# Usage: fuzz.sh SECONDS [TARGET...]
# Fuzzes each target from its seeds. What it learns, and any input that fails, stays in the cache.
set -eu
cd "$(dirname "$0")/.."
work=${XDG_CACHE_HOME:-$HOME/.cache}/margent-dev/fuzz
seconds=$1
shift
[ $# -gt 0 ] || set -- stream edits commands session

# With a target named, build scripts are left without the instrumentation.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4"
for part in inline-8bit-counters pc-table trace-compares; do
    RUSTFLAGS="$RUSTFLAGS -Cllvm-args=-sanitizer-coverage-$part"
done
RUSTFLAGS=$RUSTFLAGS CARGO_TARGET_DIR=$work CARGO_PROFILE_DEV_OPT_LEVEL=1 \
    cargo build --locked --target "$host" --package margent-fuzz --features libfuzzer

for target in "$@"; do
    mkdir -p "$work/corpus/$target"
    FUZZ_TARGET=$target "$work/$host/debug/margent-fuzz" -max_total_time="$seconds" -timeout=10 -max_len=8192 \
        -artifact_prefix="$work/$target-" "$work/corpus/$target" "fuzz/seeds/$target"
done
