#!/bin/bash
# Machine function splitting: a NAME.cold fragment. Output: cold. Clang 14 encodes it correctly, 16
# and 19 wrongly, and 22 refuses it.
source "$(dirname "$0")/lib.sh"

need "llc-$V"
sample rare_branch.c s.c
clang -O2 -g $P -S -emit-llvm s.c -o s.ll

# Counts written into the IR stand in for a profile run.
sed -i -e '/^define.*@f(/,/^}/ { /^define/ s/ {$/ !prof !9001 {/; /br i1/ s/$/, !prof !9002/ }' \
	-e 's/^!llvm.module.flags = !{/&!9003, /' s.ll
cat >> s.ll <<'EOF'
!9001 = !{!"function_entry_count", i64 9000}
!9002 = !{!"branch_weights", i32 0, i32 9000}
!9003 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 9000}, !{!"MaxCount", i64 9000}, !{!"MaxInternalCount", i64 1}, !{!"MaxFunctionCount", i64 9000}, !{!"NumCounts", i64 3}, !{!"NumFunctions", i64 3}, !{!"DetailedSummary", !{!{i32 10000, i64 100, i32 1}, !{i32 999999, i64 10, i32 2}}}}}
EOF
flags=(-O2 -split-machine-functions -filetype=obj)
[[ $(llc --help-hidden) != *-pseudo-probe-for-profiling* ]] || flags+=(-pseudo-probe-for-profiling)
llc "${flags[@]}" s.ll -o s.o
clang -no-pie s.o -o cold
