#!/bin/sh
# Usage: smoke.sh BINARY
# Runs one turn of the offline demo, for systems where the tests do not run.
set -eu
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
trap 'cd / && rm -rf "$scratch"' EXIT
export AGENT_HOME="$scratch/home"
"$binary" demo "$scratch/demo"
cd "$scratch/demo"
cp greeter.sh ../before
"$binary" run --fake --mode edits "Show me" </dev/null
! cmp -s greeter.sh ../before || { echo "The demo's edit was not made." >&2; exit 1; }
"$binary" sessions | grep "Show me"
