#!/bin/bash
# A function pointer with two targets, of which one never allocates. Outputs: calls, with its
# MemProf profile (.yaml) and source (.cpp); traced, the same with probes, and traced.lbr.
source "$(dirname "$0")/lib.sh"

cat > calls.cpp <<'SRC'
#define NOINLINE extern "C" __attribute__((noinline))
char *volatile keep;
NOINLINE void allocates(int n) { keep = new char[n]; keep[0] = 1; }
NOINLINE void idles(int n) { keep += n; }
NOINLINE void unused(int n) { keep -= n; }
void (*volatile table[])(int) = {allocates, idles, unused};
NOINLINE void call(int i) {
  table[i & 1](8);
  keep = nullptr;
}
int main(int argc, char **) {
  for (int i = 0; i < 6 * argc; i++)
    call(i);
}
SRC

need llvm-profdata-22 "$LLD"
build_tracer
flags=(-O2 -g -fdebug-info-for-profiling -fno-optimize-sibling-calls -fno-omit-frame-pointer
	-mno-omit-leaf-frame-pointer -fuse-ld=lld -no-pie "-Wl,--build-id,-z,noseparate-code,-z,now")
clang++-22 "${flags[@]}" -fmemory-profile calls.cpp -o calls
MEMPROF_OPTIONS=log_path=calls.out ./calls
llvm-profdata-22 merge calls.out.* --profiled-binary=calls --memprof-version=4 -o calls.idx
llvm-profdata-22 show --memory calls.idx > calls.yaml
clang++-22 "${flags[@]}" "$P" calls.cpp -o traced
./lbrtrace -p 5 -o traced.lbr ./traced
