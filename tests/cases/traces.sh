#!/bin/bash
# Traces and llvm-profgen's profiles of them. Outputs: app, med, words and app-fs, with probes, and
# NAME-lines without; for each, .lbr, and .hybrid and .data with call stacks; and .flat and
# .context.
source "$(dirname "$0")/lib.sh"

need llvm-profgen-22 "ld.lld-$V"
build_tracer
sample app.c
sample words.cpp
/usr/bin/python3 "$CASES/samples/medium.py" > med.c

raw=(--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0
	--trim-cold-profile=0 --infer-missing-frames=0 --compress-recursion=0)

# trace NAME COMPILER-ARGUMENT...
trace() {
	"${@:2}" -O2 -g -fuse-ld=lld -Wl,-z,now -o "$1"
	./lbrtrace -g -p 13 -b "$1.data" -o "$1.hybrid" "./$1" 4
	grep -E '^PERF|0x.*/0x' "$1.hybrid" > "$1.lbr"
	profgen --binary="$1" --format=text --perfscript="$1.lbr" -o "$1.flat"
	profgen --binary="$1" --format=text --perfscript="$1.hybrid" "${raw[@]}" -o "$1.context"
}

for kind in "" -lines; do
	# By lines, llvm-profgen takes the function after a tail call for a target, which it is not.
	flags=("$P")
	[[ ! $kind ]] || flags=(-fdebug-info-for-profiling -fno-optimize-sibling-calls)
	trace "app$kind" clang "${flags[@]}" app.c
	trace "app-fs$kind" clang "${flags[@]}" -mllvm -enable-fs-discriminator app.c
	trace "med$kind" clang "${flags[@]}" -no-pie med.c
	trace "words$kind" clang++ "${flags[@]}" words.cpp
done
