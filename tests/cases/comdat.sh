#!/bin/bash
# An inline function emitted by two objects (-O0 and -O1). Outputs: comdat-<linker>.
source "$(dirname "$0")/lib.sh"

cat > h.h <<'EOF'
extern volatile int g;
__attribute__((noinline)) inline int inl(int x) { if (x > 1) g = x; return g; }
EOF
printf '#include "h.h"\nint fa(int x) { return inl(x) + 1; }\n' > a.cc
printf '#include "h.h"\nvolatile int g; int fa(int);\nint main(int c, char **) { return inl(c) + fa(c); }\n' > m.cc
clang++ -O0 -g $P -c a.cc; clang++ -O1 -g $P -c m.cc
for l in lld bfd gold mold; do
	link_with $l a.o m.o -o comdat-$l
done
