#!/bin/bash
# Two weak definitions, of which the linker takes the first; each one's probes fit the other.
# Without -g, so that only order decides. Outputs: both-<linker>, and its twin first-<linker>.
source "$(dirname "$0")/lib.sh"

weak='extern volatile int g; __attribute__((weak)) int hook(int x)'
echo "$weak { if (x > 1) g = x; g = 1; g = 2; return g; }" > a.c
echo "$weak { g = 3; if (x > 1) g = x; g = 4; return g; }" > b.c
echo 'volatile int g; int hook(int); int main(int c, char **v) { return hook(c) + 1; }' > m.c
clang -O1 $P -c a.c b.c m.c
for linker in bfd gold lld mold; do
	link_with $linker a.o b.o m.o -o both-$linker
	link_with $linker a.o m.o -o first-$linker
done
