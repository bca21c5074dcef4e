#!/bin/bash
# Freestanding objects and executables for other targets. Outputs: <arch>.o, <arch>.
source "$(dirname "$0")/lib.sh"

cat > x.c <<'EOF'
volatile int g;
__attribute__((noinline)) void ext(int x) { g += x; }
__attribute__((noinline)) int f(int x) { if (x > 1) { ext(x); ext(g); g = 7; } return g; }
void _start(void) { f(g); for (;;) g = 1; }
EOF
need "$LLD"
for target in {i386,aarch64,aarch64_be,powerpc64,powerpc,s390x,mips,riscv64}-linux-gnu \
	{armv7a,thumbv7a}-linux-gnueabihf; do
	arch=${target%%-*}
	case $arch-$V in
	armv7a-16 | thumbv7a-16 | powerpc64-22) continue ;; # clang crashes or refuses
	armv7a-*) flags=(-O0) ;;                            # it crashes at -O1
	thumbv7a-*) flags=(-O0 -mthumb) ;;
	riscv64-22) flags=(-O1 -mno-relax) ;;
	*) flags=(-O1) ;;
	esac
	clang --target="$target" "${flags[@]}" -g $P -ffreestanding -fno-pic -c x.c -o "$arch.o"
	"$LLD" "$arch.o" -o "$arch"
done
