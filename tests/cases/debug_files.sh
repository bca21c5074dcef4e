#!/bin/bash
# Stripped programs and their debug files. Outputs: full, full.debug and other.debug (of another
# build); stripped (no symbols) and bare (no probes either), each also as NAME-linked, with a
# .gnu_debuglink; and all of these again with the prefix noid-, without a build ID.
source "$(dirname "$0")/lib.sh"

need llvm-strip-22
sample app.c
clang -O2 -g $P -c app.c -o full.o
clang -O1 -g $P -c app.c -o other.o

build() {
	for name in full other; do
		clang -Wl,--build-id="$2" $name.o -o "$1$name"
		objcopy --only-keep-debug "$1$name" "$1$name.debug"
	done
	strip "$1full" -o "$1stripped"
	llvm-strip-22 "$1full" -o "$1bare"
	for name in stripped bare; do
		objcopy --add-gnu-debuglink="$1full.debug" "$1$name" "$1$name-linked"
	done
}
build '' sha1
build noid- none
