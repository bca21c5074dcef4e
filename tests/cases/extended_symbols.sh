#!/bin/bash
# So many sections that functions lie beyond index 65,280, which takes SHT_SYMTAB_SHNDX.
# Output: many.o, with the functions first, second and third.
source "$(dirname "$0")/lib.sh"

cat > f.c <<'EOF'
volatile int g;
int first(int x) { if (x > 1) g = x; return g; }
int second(int x) { for (int i = 0; i < x; i++) g = i; return g; }
int third(int x) { return g + x; }
EOF
clang -O1 -g $P -ffunction-sections -c f.c -o few.o
seq 66000 | sed 's/.*/.section .pad.&,"a"\n.byte 0/' | clang -c -x assembler - -o pad.o
need "$LLD"
"$LLD" -r pad.o few.o -o many.o
