#!/bin/sh
# Stands in for another system's C compiler and archiver, and leaves each output empty.
# A type check links nothing, but dependencies' build scripts still compile their C.
for argument in "$@"; do
    case $argument in
    -out:*) : >"${argument#-out:}" ;;
    -Fo*) : >"${argument#-Fo}" ;;
    /*/out/*.o | /*/out/*.a) : >"$argument" ;;
    esac
done
