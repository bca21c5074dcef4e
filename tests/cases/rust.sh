#!/bin/bash
# samples/shapes.rs, built in each way that rustc offers for sample profiles.
# Outputs, for each NAME: the program NAME, a recording NAME.data, and rustc's arguments in NAME.args.
# The names are v0-lines, v0-probes, legacy-lines and legacy-probes, each also built as NAME.next with
# another hash; late, with plain -Cpasses=pseudo-probe; and line-tables and no-debug.
source "$(dirname "$0")/lib.sh"

# Debian's rustc comes before one of rustup's, which may lack a toolchain.
export PATH=/usr/bin:$PATH RUSTC_BOOTSTRAP=1
need rustc perf
sample shapes.rs

# build NAME FLAG...
build() {
	printf '%s\n' -O -Cforce-frame-pointers -Ccodegen-units=1 "${@:2}" "$PWD/shapes.rs" >"$1.args"
	rustc "@$1.args" -o "$1"
	perf record -q -N -g -e cpu-clock:u -F 20000 -o "$1.data" "./$1"
}

for mangling in v0 legacy; do
	flags=(-g -Zunstable-options "-Csymbol-mangling-version=$mangling")
	build $mangling-lines "${flags[@]}" -Zdebug-info-for-profiling
	build $mangling-probes "${flags[@]}" -Cno-prepopulate-passes '-Cpasses=pseudo-probe default<O3>' \
		-Zinline-mir=no
	for name in $mangling-{lines,probes}; do
		rustc "@$name.args" -Cmetadata=next -o "$name.next"
	done
done
build late -g -Cpasses=pseudo-probe
build line-tables -Cdebuginfo=line-tables-only
build no-debug
