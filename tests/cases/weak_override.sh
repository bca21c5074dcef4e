#!/bin/bash
# A weak definition loses to a strong one; both records stay. Outputs: weak, weak-last (linked
# after the strong one), strong-only (the twin without it).
source "$(dirname "$0")/lib.sh"

echo 'extern volatile int g; __attribute__((weak)) int hook(int x) { for (int i = 0; i < x; i++) if (g & 1) g = i; return g; }' > w.c
echo 'extern volatile int g; int hook(int x) { return g + x; }' > s.c
echo 'volatile int g; int hook(int); int main(int c, char **v) { return hook(c) + 1; }' > m.c
clang -O1 -g $P -no-pie w.c s.c m.c -o weak
clang -O1 -g $P -no-pie s.c w.c m.c -o weak-last
clang -O1 -g $P -no-pie s.c m.c -o strong-only
