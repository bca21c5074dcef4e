#!/bin/bash
# Healthy libraries whose code has data, checks or sleds in it, or functions without a probe.
# Outputs: ubsan and xray; with clang 22 also kcfi and apx.
source "$(dirname "$0")/lib.sh"

cat > s.cc <<'END'
volatile int g;
static int add(int x) { return x + g; }
int (*volatile p)(int) = add;
int tail(int x) { return p(x); }
__attribute__((naked)) void naked() { asm("mov $1, %eax; ret"); }
void empty() {}
void forward() { empty(); tail(g); }
int data(int x) { if (x) asm volatile("jmp 1f; .byte 0x48, 0xb8; 1:"); return g ? p(x) + 1 : 0; }
int wide(int x) { asm volatile("" : "+r"(x)); return g ? x * p(g) - add(x) : x - g; }
END
build() {
	clang++ -O2 -g $P -fPIC -c s.cc -o "$1.o" "${@:2}"
	"$LLD" -shared "$1.o" -o "$1"
}
build ubsan -fsanitize=undefined
build xray -fxray-instrument -fxray-instruction-threshold=1
if ((V >= 22)); then
	build kcfi -fsanitize=kcfi
	build apx -mapxf
fi
