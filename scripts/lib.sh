# shellcheck shell=bash
# Sourced by the scripts here. Enters the top folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

JOBS=$(nproc)
CLANG=${FUZZ_CC:-clang-22}

build() {
	make -s --no-print-directory -j"$JOBS" "$@"
}

# One build serves the fuzzers and the tests under ASan and UBSan.
build_sanitized() {
	build BUILD=build/asan CC="$CLANG" CFLAGS='-O1 -gline-tables-only' \
		SANITIZE=fuzzer-no-link,address,undefined "$@"
}

heading() {
	printf '\n== %s\n' "$*"
}
