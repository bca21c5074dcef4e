#!/bin/bash
# Binaries of clang V rewritten by BOLT 22. Outputs: plain, plain.bolt, fs (flow-sensitive
# discriminators), fs.bolt (a corrupt section).
source "$(dirname "$0")/lib.sh"

cat > a.c <<'EOF'
volatile int g;
__attribute__((noinline)) void ext(int x) { g += x; }
static inline int leaf(int x) { if (x & 1) { ext(x); return x * 3; } return x + g; }
__attribute__((noinline)) int mid(int x) { int s = 0; for (int i = 0; i < x; i++) s += leaf(i); return s; }
int main(int c, char **v) { return mid(c) + 1; }
EOF
need llvm-bolt-22
flags=(-O2 -g "$P" "$PLAIN_NAMES" -no-pie "-Wl,--emit-relocs")
clang "${flags[@]}" a.c -o plain
clang "${flags[@]}" -mllvm -enable-fs-discriminator a.c -o fs
for program in plain fs; do
	BOLT=22 bolt $program -o $program.bolt > $program.log 2>&1
done
