#!/bin/bash
# Objects of the absolute (clang-14) and relative encodings in one link, both orders. Outputs:
# old_new, new_old.
source "$(dirname "$0")/lib.sh"

echo 'extern volatile int g; int oldf(int x) { if (x > 1) g = x; return g; }' > o.c
cat > n.c <<'EOF'
volatile int g; int oldf(int);
__attribute__((noinline)) int newf(int x) { if (x > 2) g = x; return g; }
int main(int c, char **v) { return oldf(c) + newf(c); }
EOF
need clang-14
clang-14 -O1 -g $P -c o.c
clang -O1 -g $P -c n.c
clang -no-pie o.o n.o -o old_new
clang -no-pie n.o o.o -o new_old
