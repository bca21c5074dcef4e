#!/bin/bash
# One section per basic block: NAME.__part.N fragments. Outputs: parts, parts.o. Clang 14 encodes
# it correctly, 16 and 19 wrongly, and 22 refuses it.
source "$(dirname "$0")/lib.sh"

sample rare_branch.c s.c
clang -O2 -g $P -fbasic-block-sections=all -c s.c -o parts.o
clang -no-pie parts.o -o parts
