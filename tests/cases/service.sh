#!/bin/bash
# A program of several binaries, with callbacks, a plug-in, threads, a threaded interpreter and
# recursion; samples/service.h describes it.
# Outputs: service, libscript.so, libstore.so, plugin.so; timer samples with call stacks (stacks.data)
# and without (plain.data); and callgrind.out, with the exact counts of a shorter run.
source "$(dirname "$0")/lib.sh"

need perf valgrind "$LLD"
for source in service.h service_main.cpp service_script.c service_store.cpp service_plugin.c; do
	sample $source
done

# Valgrind 3.19 cannot read clang's DWARF 5.
flags=(-O2 -gdwarf-4 "$P" -fPIC -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
	-fno-exceptions -fno-rtti --ld-path="$LLD" "-Wl,--build-id,-z,now,-rpath,\$ORIGIN" -L.)
clang "${flags[@]}" -shared service_script.c -o libscript.so
clang "${flags[@]}" -shared service_store.cpp -o libstore.so
clang "${flags[@]}" -shared service_plugin.c -lstore -o plugin.so
clang "${flags[@]}" -pthread service_main.cpp -lscript -lstore -o service

record=(perf record -q -N -e cpu-clock:u -F 20000)
"${record[@]}" -g -o stacks.data ./service 1500 > stacks.out
"${record[@]}" -o plain.data ./service 1500 > plain.out
valgrind -q --tool=callgrind --dump-instr=yes --dump-line=no --demangle=no --separate-recs=1 \
	--compress-pos=no --compress-strings=no --callgrind-out-file=callgrind.out ./service 10 > exact.out
