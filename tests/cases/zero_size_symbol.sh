#!/bin/bash
# An empty function (size 0, no record) shares its address with the next function. Output: edge.
source "$(dirname "$0")/lib.sh"

cat > e.c <<'EOF'
volatile int g;
__attribute__((noinline)) void never(void) { __builtin_unreachable(); }
__attribute__((noinline)) int f(int x) { if (x > 5) __builtin_unreachable(); return g; }
int main(int c, char **v) { if (c > 9) never(); return f(c); }
EOF
clang -O1 -g $P -no-pie e.c -o edge
