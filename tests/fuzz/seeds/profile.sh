#!/bin/bash
source "$(dirname "$0")/lib.sh"

record_trace
profgen --binary=app --perfscript=lbr --format=text -o seeds/flat 2> profgen.log
profgen --binary=app --perfscript=whole --format=text --gen-cs-nested-profile=0 -o seeds/context \
	2> profgen.log
llvm-profdata merge --sample --extbinary seeds/flat -o seeds/extensible
grep -v '!' seeds/flat > lines
llvm-profdata merge --sample --binary lines -o seeds/plain
for option in use-md5 compress-all-sections; do
	llvm-profdata merge --sample --extbinary --$option seeds/context -o seeds/$option
done
