#!/bin/bash
# A program with an unused function, a class whose destructor is an alias of its base's, and code
# without probes. Outputs: <linker> (linked with --gc-sections), and lto (ThinLTO, --emit-relocs).
source "$(dirname "$0")/lib.sh"

cat > a.cpp <<'SRC'
#define OUT_OF_LINE __attribute__((noinline))
volatile int g;
struct Base { ~Base(); };
struct Derived : Base { ~Derived(); };
OUT_OF_LINE Base::~Base() { g = 1; }
Derived::~Derived() {}
extern "C" {
int foreign(int);
OUT_OF_LINE int used(int x) { if (x > 3) g = foreign(x); return g; }
void unused(void) { g = 2; }
}
int main() { Derived d; return used(g); }
SRC
need cc
cc -O1 -c -xc - -o foreign.o <<<'int foreign(int x) { return x * x; }'
flags=(-O2 -g "$P" -ffunction-sections -fno-exceptions a.cpp foreign.o)
for linker in bfd gold lld mold; do
	link_with $linker "${flags[@]}" -Wl,--gc-sections -o $linker
done
link_with lld "${flags[@]}" -flto=thin -Wl,--emit-relocs -o lto
