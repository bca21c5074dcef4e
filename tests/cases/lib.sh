# shellcheck shell=bash
# Sourced by every case: `[V=VERSION] tests/cases/NAME.sh OUTDIR`. Enters OUTDIR and puts LLVM V
# (default 22) first on PATH, so that `clang` and `llc` are that version's.
set -euo pipefail
unset DEBUGINFOD_URLS
ulimit -c 0

CASES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
V=${V:-22}
LLD=/usr/lib/llvm-22/bin/ld.lld
# shellcheck disable=SC2034 # for the cases
{
	P=-fpseudo-probe-for-profiling
	PLAIN_NAMES=-fno-unique-internal-linkage-names
}

# need PROGRAM-OR-FILE...: exit status 77 skips the tests that asked for the case.
need() {
	local thing
	for thing; do
		[[ -e $thing ]] || command -v "$thing" >/dev/null || {
			echo "$thing is not installed" >&2
			exit 77
		}
	done
}

# sample SOURCE [NAME]: compiled under a relative name, on which the names of statics depend.
sample() {
	cp "$CASES/samples/$1" "${2:-$1}"
}

# link_with bfd|gold|lld|mold ARGUMENT...
link_with() {
	local linker=ld.$1
	[[ $1 != lld ]] || linker=$LLD
	need "$linker"
	clang -no-pie --ld-path="$(command -v "$linker")" "${@:2}"
}

# try NAME COMMAND...: a step that may fail. NAME.log gets its output, then "exit STATUS".
try() {
	local status=0
	("${@:2}" || exit) >"$1.log" 2>&1 || status=$?
	echo "exit $status" >>"$1.log"
}

# BOLT finds its runtime relative to its own real path, and hangs on some inputs.
bolt() {
	timeout 60 "/usr/lib/llvm-${BOLT:-$V}/bin/llvm-bolt" "$@"
}

profgen() {
	timeout 60 llvm-profgen-22 "$@"
}

build_tracer() {
	need cc
	cc -O2 "$CASES/../tools/lbrtrace.c" -o lbrtrace
}

mkdir -p "${1:?usage: $0 OUTDIR}"
cd "$1"
need "/usr/lib/llvm-$V/bin/clang"
PATH=/usr/lib/llvm-$V/bin:$PATH
