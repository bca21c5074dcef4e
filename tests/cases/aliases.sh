#!/bin/bash
# Several names for one body, or a symbol name that differs from the source name. Outputs: ctor,
# ver.so, renamed.
source "$(dirname "$0")/lib.sh"

cat > c.cc <<'EOF'
volatile int g;
struct S { S(int); ~S(); };
__attribute__((noinline)) S::S(int x) { if (x > 1) g = x; }
__attribute__((noinline)) S::~S() { g = 0; }
int main(int c, char **) { S s(c); return g; }
EOF
clang++ -O1 -g $P -no-pie c.cc -o ctor
cat > v.c <<'EOF'
volatile int g;
int api_old(int x) { if (x > 1) g = x; return 1; }
int api_new(int x) { return g + x; }
__asm__(".symver api_old, api@V1, remove");
__asm__(".symver api_new, api@@V2, remove");
int plain(int x) { return g * x; }
__asm__(".symver plain, plain@@@V2");
EOF
echo 'V1 { global: api; local: *; }; V2 { global: api; plain; } V1;' > v.map
clang -O1 -g $P -fPIC -shared -Wl,--version-script=v.map v.c -o ver.so
cat > r.c <<'EOF'
volatile int g;
int srcname(int) __asm__("asmname");
__attribute__((noinline)) int srcname(int x) { if (x > 1) g = x; return g; }
__attribute__((target_clones("avx2", "default"))) int multi(int x) { return g + x; }
int main(int c, char **v) { return srcname(c) + multi(c); }
EOF
clang -O1 -g $P -no-pie r.c -o renamed
