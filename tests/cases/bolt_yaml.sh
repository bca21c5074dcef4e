#!/bin/bash
# BOLT's YAML profiles. For app, words, twins (two static functions of one name) and long (a function
# over 64 KiB): the program, NAME.yaml without probes and NAME.own with BOLT's. Also app from
# changed source, changed/app, and from the same source with other code, small.
source "$(dirname "$0")/lib.sh"

need "/usr/lib/llvm-$V/bin/llvm-bolt" "/usr/lib/llvm-$V/lib/libbolt_rt_instr.a"
sample app.c
sample words.cpp
for name in a b; do
	echo "extern volatile int g; static __attribute__((noinline)) int twin(int x) {
		if (x % 3) g = x; $([[ $name == a ]] || echo 'if (x % 5) g = 1;') return x; }
		int $name(int x) { return twin(x) + 1; }" > $name.c
done
echo 'volatile int g; int a(int), b(int);
	int main(void) { for (int i = 0; i < 30; i++) g = a(i) + b(i); }' > main.c
{
	echo 'volatile int g; int main(int c, char **v) {'
	for ((i = 0; i < 150; i++)); do
		echo "if (g % $((i + 2)) != c) { __asm__ volatile(\".fill $((200 + i)), 3, 0xc3ff48\" ::: \"rbx\"); g = $i; }"
	done
	echo '}'
} > long.c

# profile NAME COMPILER-ARGUMENT...
profile() {
	"${@:2}" -O2 -g "$P" -no-pie -Wl,--emit-relocs,--build-id -o "$1"
	bolt "$1" -instrument -instrumentation-file="$PWD/$1.fdata" -o "$1.counting"
	"./$1.counting" 40
	bolt "$1" -data "$1.fdata" -w "$1.yaml" -o /dev/null
	# BOLT 22 crashes or hangs once it has written this file.
	"/usr/lib/llvm-$V/bin/llvm-bolt" "$1" -data "$1.fdata" -w "$1.own" \
		--profile-write-pseudo-probes -o /dev/null &
	for ((tries = 0; tries < 600; tries++)); do
		[[ $(tail -n 1 "$1.own" 2>/dev/null) != ... ]] || break
		sleep 0.1
	done
	kill -9 $! 2>/dev/null || true
}

profile app clang app.c
profile words clang++ words.cpp
profile twins clang "$PLAIN_NAMES" a.c b.c main.c
profile long clang long.c

# At -O0 and -O1, blocks tie in BOLT's matching, and the winner differs from run to run.
clang -Os -g "$P" -no-pie -Wl,--emit-relocs,--build-id app.c -o small

mkdir -p changed
sed 's/^\tswitch/\tif (r < 0) sink = r;\n&/' app.c > changed/app.c
cd changed || exit
clang -O2 -g "$P" -no-pie -Wl,--emit-relocs,--build-id app.c -o app
