#!/bin/bash
# Probe discriminators in DWARF. Outputs: probe, probe_fs, plain_fs, plain (ordinary discriminators
# only), nodebug.
source "$(dirname "$0")/lib.sh"

cat > d.c <<'EOF'
volatile int g; void (*volatile fp)(int);
__attribute__((noinline)) void ext(int x) { g += x; }
static inline int leaf(int x) { if (x & 1) { ext(x); return x * 3; } return x + g; }
__attribute__((noinline)) int mid(int x) { int s = 0; for (int i = 0; i < x; i++) s += leaf(i); fp(s); return s; }
__attribute__((noinline)) void merged(int x) { if (x > 3) ext(g); else ext(5); g = 1; }
__attribute__((noinline)) void tail(int x) { if (x > 3) fp(x); else ext(x); }
__attribute__((noinline)) int unrolled(int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }
int main(int c, char **v) { merged(c); tail(c); return c > 2 ? mid(c) : unrolled(&c, 1) + 1; }
EOF
F=(-O2 -no-pie "$PLAIN_NAMES")
clang "${F[@]}" -g $P d.c -o probe
clang "${F[@]}" $P d.c -o nodebug
clang "${F[@]}" -g $P -mllvm -enable-fs-discriminator d.c -o probe_fs
clang "${F[@]}" -g -fdebug-info-for-profiling d.c -o plain
clang "${F[@]}" -g -fdebug-info-for-profiling -mllvm -enable-fs-discriminator d.c -o plain_fs
