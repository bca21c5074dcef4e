#!/bin/bash
# The files of the manual's examples. Outputs: app, with its recording perf.data and its profile
# app.prof; release, built with that profile from changed source; release.yaml and release.bolt,
# BOLT's profile of it and BOLT's output; moved/app, built by another path; heap and heap.yaml, a
# program and its MemProf profile.
source "$(dirname "$0")/lib.sh"

need llvm-profgen-22 llvm-profdata-22 "$LLD" "/usr/lib/llvm-$V/lib/libbolt_rt_instr.a"
build_tracer
sample app.c
flags=(-O2 -g "$P" -fno-omit-frame-pointer -no-pie -fuse-ld=lld "-Wl,--build-id,--emit-relocs"
	-fdebug-compilation-dir=/src)
clang "${flags[@]}" app.c -o app
./lbrtrace -g -o trace -b perf.data ./app
profgen --binary=app --perfscript=trace --ignore-stack-samples --format=text --output=app.prof

mkdir moved changed
cp app.c moved
clang "${flags[@]}" moved/app.c -o moved/app
sed 's/^\tswitch/\tif (r < 0) sink = r;\n&/' app.c > changed/app.c
(cd changed && clang "${flags[@]}" -fprofile-sample-use=../app.prof \
	-mllvm -persist-profile-staleness app.c -o ../release)

bolt release -instrument -instrumentation-file="$PWD/release.fdata" -o counting
./counting
bolt release -data release.fdata -w release.yaml --reorder-blocks=ext-tsp --enable-bat \
	--update-debug-sections -o release.bolt

cat > heap.cpp <<'SRC'
char *volatile keep;
extern "C" __attribute__((noinline)) void grow(int n) { keep = new char[n]; }
int main() { grow(64); }
SRC
clang++ -O2 -g -fdebug-info-for-profiling -fdebug-compilation-dir=/src -fno-omit-frame-pointer \
	-fno-optimize-sibling-calls -mno-omit-leaf-frame-pointer -fmemory-profile -fuse-ld=lld \
	-no-pie "-Wl,--build-id,-z,noseparate-code" heap.cpp -o heap
MEMPROF_OPTIONS=log_path=heap.out ./heap
llvm-profdata-22 merge heap.out.* --profiled-binary=heap --memprof-version=4 -o heap.idx
# The lifetime is in milliseconds of real time, so it would differ from run to run.
llvm-profdata-22 show --memory heap.idx | sed -E 's/(TotalLifetime:) .*/\1 0/' > heap.yaml
rm -r lbrtrace counting changed heap.out.* heap.idx
