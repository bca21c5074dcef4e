#!/bin/bash
# Staleness statistics from small text profiles (clang 16 and later). Outputs: line, probe,
# thin_compile_only, thin, full and, after 16, salvage and unused. NAME.txt is the compiler's
# report.
source "$(dirname "$0")/lib.sh"

cat > a.c <<'EOF'
volatile int g;
__attribute__((noinline)) void ext(int x) { g += x; }
int fa(int x) {
  ext(x);
  if (x > 1)
    ext(g);
  return g;
}
EOF
cat > m.c <<'EOF'
int fa(int);
int main(int c, char **v) {
  return fa(c) + 1;
}
EOF
echo 'int unprofiled(int x) { return x + 1; }' > n.c
cat > line.prof <<'EOF'
fa:1000:10
 1: 100 ext:100
 9: 30 ext:30
main:500:1
 1: 7 fa:7
EOF
cat > probe.prof <<'EOF'
fa:1000:10
 1: 100
 2: 70 ext:70
 9: 30 ext:30
 !CFGChecksum: 12345
main:500:1
 1: 7
 2: 7 fa:7
 !CFGChecksum: 281479271677951
EOF
S=(-O2 -g -no-pie -mllvm -persist-profile-staleness -mllvm -report-profile-staleness)
PP=(-fprofile-sample-use=probe.prof "$P")
clang "${S[@]}" -fprofile-sample-use=line.prof a.c m.c n.c -o line 2> line.txt
clang "${S[@]}" "${PP[@]}" a.c m.c n.c -o probe 2> probe.txt
if ((V > 16)); then
	clang "${S[@]}" "${PP[@]}" -mllvm -salvage-stale-profile a.c m.c n.c -o salvage 2> salvage.txt
	clang "${S[@]}" "${PP[@]}" -mllvm -salvage-stale-profile -mllvm -salvage-unused-profile \
		a.c m.c n.c -o unused 2> unused.txt
fi
L=(-fuse-ld=lld "-Wl,--thinlto-jobs=1" "-Wl,-mllvm,-persist-profile-staleness" "-Wl,-mllvm,-report-profile-staleness")
clang "${S[@]}" "${PP[@]}" -flto=thin -fuse-ld=lld a.c m.c n.c -o thin_compile_only 2> thin_compile_only.txt
clang "${S[@]}" "${PP[@]}" -flto=thin "${L[@]}" a.c m.c n.c -o thin 2> thin.txt
clang "${S[@]}" "${PP[@]}" -flto "${L[@]}" a.c m.c n.c -o full 2> full.txt
