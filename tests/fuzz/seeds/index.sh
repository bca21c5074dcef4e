#!/bin/bash
source "$(dirname "$0")/lib.sh"

sample app.c
clang -O2 "$P" -g app.c -o app
printf 'none' > seeds/unchanged
printf '\x2c\0\1\0\0\0' > seeds/offset
printf '\x06\0\4\0\0\0' > seeds/shift
