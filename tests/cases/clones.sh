#!/bin/bash
# Compiler-made copies and outlined pieces. Outputs: spec (NAME.specialized.N), partial (partial
# inlining), hcs (NAME.cold.N).
source "$(dirname "$0")/lib.sh"

cat > s.c <<'EOF'
volatile int g;
static int inc(int x) { return x + 1; }
static int dbl(int x) { return x * 2; }
static __attribute__((noinline)) int apply(int (*f)(int), int x) { int s = 0; for (int i = 0; i < x; i++) s += f(g); return s; }
int main(int c, char **v) { return apply(inc, c) + apply(dbl, c); }
EOF
clang -O3 -g $P $PLAIN_NAMES -no-pie -mllvm -force-specialization s.c -o spec
cat > p.c <<'EOF'
volatile int g;
#define R(x) x x x x x x x x
int big(int x) { if (x > 9) { R(R(g += x;)) } return 0; }
int main(int c, char **v) { return big(c) + big(g); }
EOF
clang -O2 -g $P -no-pie -mllvm -enable-partial-inlining p.c -o partial
cat > h.c <<'EOF'
volatile int g;
__attribute__((cold, noinline)) void rare(int x) { g = x; }
__attribute__((noinline)) int f(int x) { if (x > 9) { rare(x); rare(g); rare(3); g = 4; } return g; }
int main(int c, char **v) { return f(c) + 1; }
EOF
clang -O2 -g $P -no-pie -mllvm -hot-cold-split h.c -o hcs
