#!/bin/bash
source "$(dirname "$0")/lib.sh"

bolt app --reorder-blocks=reverse --split-functions --split-strategy=all --enable-bat -o app.bolt \
	> bolt.log 2>&1
dump .note.bolt_bat app.bolt packed
if [[ -x /usr/lib/llvm-16/bin/llvm-bolt ]]; then
	BOLT=16 bolt app --reorder-blocks=reverse --enable-bat -o app.16 > bolt.log 2>&1
	dump .note.bolt_bat app.16 plain
fi
