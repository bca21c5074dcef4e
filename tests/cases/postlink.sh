#!/bin/bash
# One binary with all three sections (base), put through strip, objcopy, relinking, patchelf and
# BOLT. Outputs are named after the operation; some have a trace (.lbr) and a profile (.prof).
source "$(dirname "$0")/lib.sh"

need llvm-{profgen,strip,objcopy,bolt}-22 eu-strip patchelf
build_tracer
sample app.c

profile() {
	./lbrtrace -o "$1.lbr" "./$1"
	try "$1.profgen" profgen --binary="$1" --perfscript="$1.lbr" --format=text -o "$1.prof" "${@:2}"
}

flags=(-O2 -g "$P" -ffunction-sections -fno-pie)
clang "${flags[@]}" -c app.c
link_with lld app.o -o train
profile train
clang "${flags[@]}" -fprofile-sample-use=train.prof -mllvm -persist-profile-staleness -c app.c
link_with lld app.o -o base
link_with bfd app.o -o bfd
link_with lld -Wl,--icf=all app.o -o icf
printf 'main\nwork\nleaf\n' > order.txt
link_with lld -Wl,--symbol-ordering-file=order.txt app.o -o ordered
profile base

strip base -o strip-gnu
strip -g base -o strip-gnu-g
llvm-strip-22 base -o strip-llvm
llvm-strip-22 -g base -o strip-llvm-g
llvm-strip-22 --keep-section={.pseudo_probe,.pseudo_probe_desc,.llvm_stats} base -o strip-llvm-keep
eu-strip base -o strip-eu -f debug-eu
objcopy --only-keep-debug base debug-gnu
llvm-objcopy-22 --only-keep-debug base debug-llvm
try moved objcopy --change-addresses 0x10000 base moved
llvm-objcopy-22 --redefine-sym work=work2 base renamed
objcopy --prefix-symbols=p_ base prefixed
patchelf --set-rpath /opt/some/long/library/path --output patched bfd

link_with lld -Wl,--emit-relocs app.o -o relocs
bolt relocs --reorder-blocks=reverse --enable-bat -o bolted
printf '\003Foo\004MTI=' > stats.bin
try bolted-gnu objcopy --update-section .llvm_stats=stats.bin bolted bolted-gnu
llvm-objcopy-22 --update-section .llvm_stats=stats.bin bolted bolted-llvm
