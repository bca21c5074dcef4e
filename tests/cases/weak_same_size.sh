#!/bin/bash
# A weak function loses to a strong one that it would also fit in. Outputs: calls-LINKER, where both
# make calls, and plain-LINKER, where neither does; each also as NAME-twin, without the weak one.
source "$(dirname "$0")/lib.sh"

cat > main.c <<'EOF'
volatile int g;
__attribute__((noinline)) void note(int x) { g = x; }
int hook(int);
int main(int c, char **v) { return hook(c) + 1; }
EOF
cat > weak.c <<'EOF'
extern volatile int g;
void note(int);
__attribute__((weak)) int hook(int x) { if (x > 3) STEP(x); return g; }
EOF
cat > strong.c <<'EOF'
extern volatile int g;
void note(int);
int hook(int x) { STEP(x); g = 1; g = 2; g = 3; g = 4; g = 5; g = 6; return g; }
EOF
for kind in calls plain; do
	step='note(x)'
	[[ $kind == calls ]] || step='(g = x)'
	clang -O1 -g "$P" -fno-pie "-DSTEP(x)=$step" -c main.c weak.c strong.c
	for linker in bfd gold lld; do
		link_with $linker weak.o strong.o main.o -o $kind-$linker
		link_with $linker strong.o main.o -o $kind-$linker-twin
	done
done
