#!/bin/bash
# Objects and what they link to. Outputs: plain.o and sections.o (-ffunction-sections), each with
# a COMDAT function, and the programs plain and sections.
source "$(dirname "$0")/lib.sh"

cat > o.cc <<'EOF'
volatile int g;
static inline int leaf(int x) { if (x & 1) g = x; return g; }
__attribute__((noinline)) inline int shared(int x) { if (x > 1) g = x; return g; }
__attribute__((noinline)) static int local(int x) { return leaf(x) + shared(x); }
__attribute__((noinline, cold)) int rare(int x) { return local(x) + 2; }
int main(int c, char **) { return c > 5 ? rare(c) : local(c) + 1; }
EOF
clang++ -O1 -g $P -c o.cc -o plain.o
clang++ -O1 -g $P -ffunction-sections -c o.cc -o sections.o
for name in plain sections; do
	link_with bfd $name.o -o $name
done
