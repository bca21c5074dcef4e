#!/bin/bash
# Built without -g: no call probes, and inlined code becomes top-level records with a sentinel.
# Output: nodebug.
source "$(dirname "$0")/lib.sh"

cat > n.c <<'EOF'
volatile int g;
int leaf(int x) { if (x & 1) g = x; return g; }
int main(int c, char **v) { return leaf(c) + 1; }
EOF
clang -O2 $P -no-pie n.c -o nodebug
