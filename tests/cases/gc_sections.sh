#!/bin/bash
# Dead function under --gc-sections. Outputs: gc-<linker> (-ffunction-sections) and gcobj-<linker>
# (a whole dead object).
source "$(dirname "$0")/lib.sh"

cat > g.c <<'EOF'
volatile int g;
int dead(int x) { for (int i = 0; i < x; i++) if (g & 1) g = i; return g; }
__attribute__((noinline)) int live(int x) { if (x > 1) g = x; return g; }
int main(int c, char **v) { return live(c) + 1; }
EOF
echo 'extern volatile int g; int deadobj(int x) { if (x) g = 2; return g; }' > d.c
clang -O1 -g $P -ffunction-sections -c g.c -o fs.o
clang -O1 -g $P -c g.c d.c
for l in lld bfd gold mold; do
	[[ $V-$l != 14-gold ]] || continue # a link error
	link_with $l -Wl,--gc-sections fs.o -o gc-$l
	link_with $l -Wl,--gc-sections g.o d.o -o gcobj-$l
done
