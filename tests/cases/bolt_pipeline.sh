#!/bin/bash
# Programs before and after BOLT V (16, 19 or 22). Outputs: app and med, each with .layout
# (reordered and split), .bolt (also ICF and call promotion) and .fdata; app and app.bolt with .lbr
# and .prof. After 16 also med.hot-last, two-entries[.bolt] and fs[.bolt].
source "$(dirname "$0")/lib.sh"

need "llvm-bolt-$V" "ld.lld-$V" llvm-profgen-22 "/usr/lib/llvm-$V/lib/libbolt_rt_instr.a"
build_tracer
sample app.c
/usr/bin/python3 "$CASES/samples/medium.py" > med.c
cat > entry.s <<'SRC'
.text
.globl two,two_b
.type two,@function
two: .cfi_startproc
 addl $1,%edi
 addl $2,%edi
two_b: leal 3(%rdi),%eax
 ret
 .cfi_endproc
.size two,.-two
.section .note.GNU-stack,"",@progbits
SRC

flags=(-O2 -g "$P" -fno-omit-frame-pointer -fuse-ld=lld -no-pie -fno-pie "-Wl,--emit-relocs")
layout=(--reorder-blocks=ext-tsp --reorder-functions=hfsort --split-functions --split-all-cold
	--enable-bat)
for p in app med; do
	clang "${flags[@]}" $p.c -o $p
	bolt $p -instrument --instrumentation-file="$PWD/$p.fdata" -o $p.inst
	./$p.inst 600
	bolt $p -data=$p.fdata "${layout[@]}" --update-debug-sections -o $p.layout
	bolt $p -data=$p.fdata "${layout[@]}" --update-debug-sections --icf \
		--indirect-call-promotion=all -o $p.bolt
done
for p in app app.bolt; do
	./lbrtrace -o $p.lbr ./$p 120
	profgen --binary=$p --perfscript=$p.lbr --format=text -o $p.prof
done
((V > 16)) || exit 0

bolt app -data=app.fdata "${layout[@]}" --print-pseudo-probes=all -o app.print > print-probes.txt 2>&1
bolt med -data=med.fdata "${layout[@]}" --hot-functions-at-end -o med.hot-last
clang "${flags[@]}" app.c entry.s -o two-entries
bolt two-entries --enable-bat -o two-entries.bolt
# BOLT keeps the discriminator flag but not the value, so LLVM cannot decode fs.bolt.
clang "${flags[@]}" -mllvm -enable-fs-discriminator -mllvm -improved-fs-discriminator app.c -o fs
bolt fs --reorder-blocks=reverse --enable-bat --update-debug-sections -o fs.bolt
