# shellcheck shell=bash
# Sourced by the seed scripts. Enters the folder above OUTDIR, which is seeds/, and builds app there.
source "$(dirname "${BASH_SOURCE[0]}")/../../cases/lib.sh" "$1/.."

sample app.c
printf 'main:9:1\n 1: 9\n !CFGChecksum: 1\n' > stale.prof
clang -O2 -g "$P" -no-pie -fuse-ld=lld -Wl,--emit-relocs,-z,now -fprofile-sample-use=stale.prof \
	-mllvm -persist-profile-staleness app.c -o app

# dump SECTION FILE NAME
dump() {
	llvm-objcopy --dump-section "$1=seeds/$3" "$2" /dev/null
}

# record_trace: writes the beginnings of a trace without and with call stacks.
record_trace() {
	build_tracer
	./lbrtrace -g -d 8 -b whole.data -o whole ./app 3 > /dev/null
	head -n 60 whole > hybrid
	grep -E '^PERF|0x.*/0x' whole > lbr
}
