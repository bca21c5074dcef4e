#!/bin/bash
# The files of the manual's examples. Outputs: app, with its recording perf.data and its profile
# app.prof; release, built with that profile from changed source; release.yaml and release.bolt,
# BOLT's profile of it and BOLT's output; moved/app, built by another path; heap and heap.yaml, a
# program and its MemProf profile.
source "$(dirname "$0")/lib.sh"

need llvm-profgen-22 llvm-profdata-22 "$LLD" "/usr/lib/llvm-$V/lib/libbolt_rt_instr.a"
build_tracer
sample app.c
# The examples must print the same on every machine. Without -ffunction-sections, clang writes the
# records in another order each time. The build IDs are fixed too.
flags=(-O2 -g "$P" -fno-omit-frame-pointer -ffunction-sections -no-pie -fuse-ld=lld
	"-Wl,--emit-relocs" -fdebug-compilation-dir=/src)
clang "${flags[@]}" -Wl,--build-id=0x662841c9aa21f9537ddfa27a611a1cfc9cf73997 app.c -o app
./lbrtrace -g -o trace -b perf.data ./app
profgen --binary=app --perfscript=trace --ignore-stack-samples --format=text --output=app.prof

mkdir moved changed
cp app.c moved
clang "${flags[@]}" -Wl,--build-id=0x1d0c5be3f7a94a6c8e25b7d04f3a9c61e8b27d45 moved/app.c -o moved/app
sed 's/^\tswitch/\tif (r < 0) sink = r;\n&/' app.c > changed/app.c
(cd changed && clang "${flags[@]}" -fprofile-sample-use=../app.prof \
	-Wl,--build-id=0xbaacdd837e6320158430220b89a20c053e316aa5 \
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
