# shellcheck shell=bash
# Sourced by the scripts here. Enters the top folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

JOBS=$(nproc)
CLANG=${FUZZ_CC:-clang-22}

build() {
	make -s --no-print-directory -j"$JOBS" "$@"
}

# build_with_clang FOLDER SANITIZERS [MAKE-ARGUMENT...]
# Unoptimized, because the tests' inputs are small and the build would take longer than it saves.
# No PIE, because every start would relocate the pointers in megabytes of the sanitizers' data.
build_with_clang() {
	build BUILD="$1" CC="$CLANG" CFLAGS='-O0 -gline-tables-only' LDFLAGS=-no-pie \
		SANITIZE="$2" "${@:3}"
}

build_sanitized() {
	build_with_clang build/asan address,undefined "$@"
}

heading() {
	printf '\n== %s\n' "$*"
}
