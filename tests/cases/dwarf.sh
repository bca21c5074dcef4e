#!/bin/bash
# One C++ program with each form of DWARF. Outputs: v4 and v5; with clang 22 also v2, v3, dwarf64,
# zlib, gc (dead sequences), split (.dwo), packed, packed4 and packed5 (.dwp) and v5.o; and, of two
# units each, two, zdebug, form, expressions, zstd-dwo, split4, split-form and split-inlining.
source "$(dirname "$0")/lib.sh"

sample words.cpp
# The optimizer runs once: the two differ only in the version that the back end writes.
clang++ -O2 -std=c++17 "$P" -gdwarf-5 -S -emit-llvm words.cpp -o v5.ll
sed 's/"Dwarf Version", i32 5/"Dwarf Version", i32 4/' v5.ll > v4.ll
for version in 4 5; do
	clang++ -O2 -Xclang -disable-llvm-passes "$P" -ffunction-sections -gdwarf-$version -c v$version.ll
	clang++ v$version.o -o v$version
done
((V == 22)) || exit 0

need llvm-dwp-22 "$LLD"
sample app.c
clang -O2 "$P" -gdwarf-2 app.c -o v2
clang -O2 "$P" -gdwarf-3 app.c -o v3
clang -O2 "$P" -g -gdwarf64 app.c -o dwarf64
llvm-objcopy-22 --compress-debug-sections=zlib v5 zlib
{ echo 'int unused(int x) { return x * 77; }' && cat app.c; } > dead.c
clang -O2 -g "$P" -ffunction-sections -Wl,--gc-sections dead.c -o gc
for name in split packed; do
	clang -O2 -g -gsplit-dwarf "$P" -c app.c -o $name.o
	clang $name.o -o $name
done
llvm-dwp-22 -e packed -o packed.dwp
rm packed.dwo
# Two units each, the second with one section of code, from which its ranges then count.
for version in 4 5; do
	clang++ -O2 -std=c++17 -gdwarf-$version -gsplit-dwarf "$P" -c words.cpp -o first.o
	clang -O2 -gdwarf-$version -gsplit-dwarf "$P" -Dmain=second -c app.c -o second.o
	clang++ first.o second.o -o packed$version
	llvm-dwp-22 -e packed$version -o packed$version.dwp
	rm first.dwo second.dwo
done

# two_units NAME FLAG...
two_units() {
	clang -O2 -g "$P" "${@:2}" -c app.c -o "$1-1.o"
	clang -O2 -g "$P" "${@:2}" -Dmain=second -c app.c -o "$1-2.o"
	objcopy --keep-global-symbol=second "$1-2.o"
	clang "$1"-[12].o -o "$1"
}
two_units two
objcopy --compress-debug-sections=zlib-gnu two zdebug
two_units form -mllvm -minimize-addr-in-v5=Form
two_units expressions -mllvm -minimize-addr-in-v5=Expressions
two_units zstd-dwo -gsplit-dwarf -gz=zstd
two_units split4 -gsplit-dwarf -gdwarf-4
two_units split-form -gsplit-dwarf -mllvm -minimize-addr-in-v5=Form
two_units split-inlining -gsplit-dwarf -gdwarf-4 -fsplit-dwarf-inlining
