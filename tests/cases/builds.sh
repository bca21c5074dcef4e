#!/bin/bash
# Ordinary builds, on which LLVM's decoder is right. Outputs: exe, pie, shared, thinlto, nodebug,
# fs (flow-sensitive discriminators), cxx.
source "$(dirname "$0")/lib.sh"

need "ld.lld-$V"
sample app.c
cat > sorter.cc <<'EOF'
#include <algorithm>
namespace shapes {
struct Box { int width, height; int area() const { return width * height; } };
__attribute__((noinline)) void order(Box *boxes, int count) {
  std::sort(boxes, boxes + count, [](Box a, Box b) { return a.area() < b.area(); });
}
}
int main(int c, char **) { shapes::Box b[] = {{c, 2}, {1, c}}; order(b, c); return b->width; }
EOF
clang -O2 -g $P -no-pie -fno-pie app.c -o exe
clang -O2 -g $P -pie -fPIE app.c -o pie
clang -O2 -g $P -shared -fPIC app.c -o shared
clang -O2 -g $P -flto=thin -fuse-ld=lld app.c -o thinlto
clang -O2 $P app.c -o nodebug
clang -O2 -g $P -mllvm -enable-fs-discriminator app.c -o fs
clang++ -O2 -g $P sorter.cc -o cxx
