#!/bin/bash
# Two static functions called "work". Outputs: dup (one symbol name twice), samepath (one .__uniq.
# suffix twice) and their twin with unique names, uniq.
source "$(dirname "$0")/lib.sh"

mkdir -p a b
sample work_short.c a/u.c
sample work_long.c b/u.c
sample work_main.c m.c
flags=(-O1 -g "$P")
clang "${flags[@]}" -no-pie $PLAIN_NAMES a/u.c b/u.c m.c -o dup
clang "${flags[@]}" -no-pie a/u.c b/u.c m.c -o uniq
for folder in a b; do
	(cd $folder && clang "${flags[@]}" -c u.c)
done
clang "${flags[@]}" -no-pie a/u.o b/u.o m.c -o samepath
