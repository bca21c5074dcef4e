#!/bin/bash
# Identical code folding of two functions. Outputs: icf-<linker>.
source "$(dirname "$0")/lib.sh"

cat > i.c <<'EOF'
volatile int g;
__attribute__((noinline)) int one(int x) { if (x > 1) g = x; return g; }
__attribute__((noinline)) int two(int x) { if (x > 1) g = x; return g; }
int main(int c, char **v) { return one(c) + two(c); }
EOF
clang -O1 -g $P -ffunction-sections -c i.c
for l in lld gold mold; do
	link_with $l -Wl,--icf=all i.o -o icf-$l
done
