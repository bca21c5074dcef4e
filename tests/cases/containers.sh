#!/bin/bash
# Stripping, compression, split DWARF, ld -r, archives. Many outputs, named after the operation.
source "$(dirname "$0")/lib.sh"

cat > a.c <<'EOF'
volatile int g;
static __attribute__((noinline)) int loc(int x) { if (x > 1) g = x; return g; }
__attribute__((noinline)) int pub(int x) { return loc(x) + 1; }
EOF
echo 'int pub(int); int main(int c, char **v) { return pub(c) + 1; }' > m.c
printf 'pub:10:1\n 1: 1\n !CFGChecksum: 1\n' > p.prof
need llvm-strip-22 llvm-objcopy-22 eu-strip mold
flags=(-O1 -g "$P" -ffunction-sections -fprofile-sample-use=p.prof -mllvm -persist-profile-staleness)
clang "${flags[@]}" -c a.c m.c
clang "${flags[@]}" -gsplit-dwarf -c a.c -o split.o
clang -no-pie -rdynamic a.o m.o -o base

strip base -o gnu-strip
strip --strip-debug base -o gnu-strip-debug
strip -x base -o gnu-strip-x
objcopy --only-keep-debug base gnu-keep-debug
llvm-strip-22 base -o llvm-strip
llvm-strip-22 --strip-debug base -o llvm-strip-debug
llvm-objcopy-22 --only-keep-debug base llvm-keep-debug
eu-strip base -o eu-strip -f eu-keep-debug
eu-strip -g base -o eu-strip-debug
for linker in bfd gold lld; do
	link_with $linker -s a.o m.o -o s-$linker
done

objcopy --compress-debug-sections=zlib base debugz
for z in zlib zstd; do
	llvm-objcopy-22 --compress-sections={.pseudo_probe,.pseudo_probe_desc,.llvm_stats}=$z base $z
done

ld.bfd -r a.o m.o -o r-bfd.o
"$LLD" -r a.o m.o -o r-lld.o
mold -r a.o m.o -o r-mold.o
ar rcs lib.a a.o m.o
ar rcsT thin.a a.o m.o
