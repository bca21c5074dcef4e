#!/bin/bash
source "$(dirname "$0")/lib.sh"

for form in -gdwarf-{2,4,5} -gdwarf64; do
	clang -O2 -g "$form" "$P" app.c -o program
	dump .debug_line program "table$form"
done
