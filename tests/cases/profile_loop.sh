#!/bin/bash
# A probed build (app), its traces (*.txt), llvm-profgen's profiles (*.prof, *.unsym), and rebuilds
# with .llvm_stats: fresh and changed/stale-*, with the compiler's report in *.log.
source "$(dirname "$0")/lib.sh"

need llvm-profgen-22 clang-{16,19} ld.lld-{16,19,22}
build_tracer
sample app.c

generate() {
	profgen --binary="$1" --format=text "${@:2}" 2>> profgen.log
}

flags=(-O2 -g "$P" -fno-omit-frame-pointer -fuse-ld=lld "-Wl,--emit-relocs")
raw=(--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0
	--trim-cold-profile=0 --infer-missing-frames=0 --compress-recursion=0)
clang "${flags[@]}" app.c -o app
cp app renamed
./lbrtrace -o lbr.txt ./app
./lbrtrace -g -o hybrid.txt ./app
awk 'NR > 1 { print 3 } { print }' lbr.txt > aggregated.txt
generate app --perfscript=lbr.txt -o flat.prof
generate app --perfscript=aggregated.txt -o aggregated.prof
generate app --perfscript=hybrid.txt --ignore-stack-samples -o flat-hybrid.prof
generate app --perfscript=hybrid.txt -o cs-nested.prof
generate app --perfscript=hybrid.txt "${raw[@]}" -o cs-raw.prof
generate app --perfscript=lbr.txt --skip-symbolization -o flat.unsym
generate app --perfscript=lbr.txt --skip-symbolization --use-offset=0 -o flat-abs.unsym
generate app --perfscript=hybrid.txt --skip-symbolization -o cs.unsym

clang -O2 -g -fdebug-info-for-profiling -fuse-ld=lld -no-pie app.c -o app-lines
./lbrtrace -o lines.txt ./app-lines
generate app-lines --perfscript=lines.txt -o lines.prof

stats=("${flags[@]}" -mllvm -persist-profile-staleness -mllvm -report-profile-staleness)
clang "${stats[@]}" -fprofile-sample-use=flat.prof app.c -o fresh 2> fresh.log

# Two functions gain a branch and one is renamed. The file keeps its name, and so do its statics.
mkdir -p changed
sed -e 's/^\tif (x % 4 == 0)/\tif (x == 77777) { sink = 9; return 0; }\n&/' \
	-e 's/^\tr += ops\[/\tif (i == 99999) sink = twin_a(r);\n&/' \
	-e 's/op_mul/op_times/g' app.c > changed/app.c
cd changed || exit
echo 'int extra(int x) { return x + 1; }' > extra.c
clang "${flags[@]}" app.c -o app
for p in flat cs-nested cs-raw; do
	clang "${stats[@]}" -fprofile-sample-use=../$p.prof app.c extra.c -o stale-$p 2> stale-$p.log
done
for v in 16 19; do
	clang-$v "${stats[@]}" -fprofile-sample-use=../flat.prof app.c -o stale-clang$v \
		2> stale-clang$v.log
done
clang "${stats[@]}" -flto=thin -Wl,-mllvm,-persist-profile-staleness \
	-fprofile-sample-use=../flat.prof app.c extra.c -o stale-thinlto-twice 2> stale-thinlto.log
