#!/bin/bash
source "$(dirname "$0")/lib.sh"

cat > small.c <<'EOF'
volatile int g;
__attribute__((noinline)) static void callee(int x) { g = x; }
static inline void leaf(int x) { if (x & 1) callee(x); }
void _start(void) { leaf(g); g = 2; }
EOF
flags=(-O2 -g "$P" -fprofile-sample-use=stale.prof -mllvm -persist-profile-staleness)
for target in x86_64 i386 aarch64_be; do
	clang --target=$target-linux "${flags[@]}" -ffunction-sections -c small.c -o seeds/$target.o
	ld.lld -N seeds/$target.o -o seeds/$target
done
clang "${flags[@]}" -fno-unique-internal-linkage-names -c small.c
ld.lld -N -z muldefs small.o small.o -o seeds/twice
llvm-objcopy --compress-sections=.pseudo_probe=zlib --compress-sections=.llvm_stats=zstd \
	seeds/x86_64 seeds/compressed
clang "${flags[@]}" -Wa,--crel,--allow-experimental-crel -mllvm -minimize-addr-in-v5=Form \
	-c small.c -o seeds/compact.o
objcopy --compress-debug-sections=zlib-gnu seeds/x86_64 seeds/zdebug
clang -O2 "$P" -xc++ -c - -o throws.o <<<'struct G { ~G(); }; void f(); void g() { G guard; f(); }'
ld.lld -N --eh-frame-hdr --unresolved-symbols=ignore-all -e _Z1gv throws.o -o seeds/throws
rm -f seeds/archive.a
llvm-ar rc seeds/archive.a seeds/i386.o small.o
