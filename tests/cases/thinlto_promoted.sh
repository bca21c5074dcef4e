#!/bin/bash
# ThinLTO promotes a static function to NAME.llvm.NNN. Outputs: thin, full (full LTO).
source "$(dirname "$0")/lib.sh"

cat > a.c <<'EOF'
extern volatile int g;
static __attribute__((noinline)) int work(int x) { if (x > 2) g = x; return x + g; }
int fa(int x) { return work(x) + 1; }
EOF
echo 'volatile int g; int fa(int); int main(int c, char **v) { return fa(c); }' > m.c
clang -O2 -g $P $PLAIN_NAMES -flto=thin -fuse-ld=lld -no-pie a.c m.c -o thin
clang -O2 -g $P $PLAIN_NAMES -flto -fuse-ld=lld -no-pie a.c m.c -o full
