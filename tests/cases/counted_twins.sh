#!/bin/bash
# Two static functions called work, which run 40 and 7 times. Outputs: twins, with .lbr and
# llvm-profgen's .prof; half, without probes and with DWARF for main only, with .lbr and .hybrid.
source "$(dirname "$0")/lib.sh"

need llvm-profgen-22
build_tracer
cat > first.c <<'EOF'
extern volatile int sink;
__attribute__((noinline)) static void work(int x) { sink = x; }
void first(int x) { work(x); sink = 0; }
EOF
cat > second.c <<'EOF'
extern volatile int sink;
__attribute__((noinline)) static void work(int x) { if (x & 1) sink = x * sink; sink++; }
void second(int x) { work(x); sink = 0; }
EOF
cat > main.c <<'EOF'
volatile int sink;
void first(int), second(int);
int main(int count, char **words)
{
	for (int i = 0; i < 40 * count; i++) first(i);
	for (int i = 0; i < 7 * count; i++) second(i);
}
EOF
clang -O2 -g "$P" "$PLAIN_NAMES" -Wl,-z,now first.c second.c main.c -o twins
./lbrtrace -o twins.lbr ./twins
profgen --binary=twins --perfscript=twins.lbr --format=text -o twins.prof
clang -O2 -c first.c second.c
clang -O2 -g -fdebug-info-for-profiling -Wl,-z,now first.o second.o main.c -o half
./lbrtrace -o half.lbr ./half
./lbrtrace -g -p 5 -o half.hybrid ./half
