#!/bin/bash
# A real MemProf profile as raw, indexed and YAML. Outputs: mem and mem-probes, each with .raw,
# .idx and .yaml; callees.yaml and its round trip, callees-v4.idx and .yaml; old-shape.yaml.
source "$(dirname "$0")/lib.sh"

cat > mem.cpp <<'SRC'
#include <cstring>
#define NOINLINE __attribute__((noinline))
char *volatile keep;
NOINLINE char *make(int n) {
  char *p = new char[n];
  memset(p, 1, n);
  return p;
}
static inline __attribute__((always_inline)) char *wrap(int n) {
  char *p = make(n);
  keep = p;
  return p;
}
NOINLINE static void local_user(int n) {
  delete[] wrap(n);
}
struct Base { virtual void run(int) = 0; };
struct A : Base { NOINLINE void run(int n) override { delete[] make(n); } };
struct B : Base { NOINLINE void run(int n) override { keep = make(n * 64); } };
NOINLINE void dispatch(Base *b, int n) {
  b->run(n);
  keep = nullptr;
}
extern "C" NOINLINE char *tail_user(int n) { return make(n + 1); }
int main(int argc, char **) {
  A a; B b;
  Base *volatile objs[2] = {&a, &b};
  for (int i = 0; i < 20 * argc; i++) {
    local_user(16 + i);
    dispatch(objs[i & 1], 8);
    delete[] tail_user(i);
  }
}
SRC

need llvm-profdata-22 "$LLD"
flags=(-O2 -g -fdebug-info-for-profiling -fno-optimize-sibling-calls -fmemory-profile
	-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fuse-ld=lld -no-pie
	"-Wl,--build-id,-z,noseparate-code")
clang++-22 "${flags[@]}" mem.cpp -o mem
clang++-22 "${flags[@]}" $P mem.cpp -o mem-probes
for p in mem mem-probes; do
	MEMPROF_OPTIONS=log_path=$p.out ./$p
	mv $p.out.* $p.raw
	llvm-profdata-22 merge $p.raw --profiled-binary=$p --memprof-version=4 -o $p.idx
	llvm-profdata-22 show --memory $p.idx > $p.yaml
done

# Give the virtual call in dispatch() its two targets.
awk '/^  - GUID:/ { mine = $3 == "0x25af534cb9d29068" } { print }
     mine && /Function:/ { print "        CalleeGuids: [ _ZN1A3runEi, _ZN1B3runEi ]" }' \
	mem.yaml > callees.yaml
llvm-profdata-22 merge callees.yaml --memprof-version=4 -o callees-v4.idx
llvm-profdata-22 show --memory callees-v4.idx > callees-v4.yaml

cat > old-shape.yaml <<'SRC'
---
HeapProfileRecords:
  - GUID: 0x1234
    CallSites:
      - - { Function: 0x1234, LineOffset: 1, Column: 2, IsInlineFrame: false }
...
SRC
