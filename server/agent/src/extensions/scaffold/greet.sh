#!/bin/sh
# The call arrives as JSON on standard input, and its simple arguments as INPUT_* variables too.
# What this prints is the result. Exit with another status than 0 to fail.
printf 'Hello, %s, from the {plugin} plugin!\n' "${INPUT_NAME:-${INPUT_ARGUMENTS:-world}}"
