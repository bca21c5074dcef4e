#!/bin/bash
# More than 65,280 sections in one object (extended section numbering). Output: many.o.
source "$(dirname "$0")/lib.sh"

seq 0 16999 | sed 's/.*/int f&(void) { return &; }/' > many.c
clang -O0 $P -ffunction-sections -fno-asynchronous-unwind-tables -c many.c
