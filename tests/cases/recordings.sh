#!/bin/bash
# Recordings by the real perf. In app, and in libwork.so, which a forked child runs, heavy does three
# times the work of light; and drive calls the virtual Often::run nine times as often as Seldom::run.
# Outputs: app, fixed (no PIE), lines (no probes), other (another build), libwork.so; for each way of
# recording, WAY.data and WAY.txt.
source "$(dirname "$0")/lib.sh"

need perf
cat > work.h <<'END'
static inline __attribute__((always_inline)) unsigned stir(unsigned x, int turns)
{
	_Pragma("nounroll") for (int i = 0; i < turns; i++) x = x * 33 + (x >> 7) + i;
	return x;
}
#define WORK(name) extern "C" __attribute__((noinline)) unsigned name(unsigned x, int n) { return stir(x, n); }
END
cat > work.cpp <<'END'
#include "work.h"
WORK(lib_heavy) WORK(lib_light)
END
cat > app.cpp <<'END'
#include <sys/wait.h>
#include <unistd.h>
#include "work.h"
extern "C" unsigned lib_heavy(unsigned, int), lib_light(unsigned, int);
WORK(heavy) WORK(light)
struct Task { virtual unsigned run(unsigned) = 0; };
struct Often : Task { unsigned run(unsigned x) override { return (x * x + 1) / (x | 3) + x * 5; } };
struct Seldom : Task { unsigned run(unsigned x) override { return (x * x + 2) / (x | 5) + x * 7; } };
extern "C" __attribute__((noinline)) unsigned drive(Task *volatile *tasks, unsigned x)
{
	_Pragma("nounroll") for (int i = 0; i < 15000; i++) x = tasks[i % 10 == 0]->run(x);
	return x;
}
volatile unsigned result;
int main(int count, char **)
{
	const bool is_child = !fork();
	Often often;
	Seldom seldom;
	Task *volatile tasks[] = { &often, &seldom };
	for (int i = 0; i < 250 * count + EXTRA; i++)
		result = is_child ? lib_light(lib_heavy(i, 30000), 10000) : drive(tasks, light(heavy(i, 30000), 10000));
	wait(nullptr);
}
END
flags=(-O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "-Wl,--build-id" -DEXTRA=0 -w)
link=(app.cpp -L. -lwork "-Wl,-rpath,$PWD")
clang++ "${flags[@]}" $P -shared -fPIC work.cpp -o libwork.so
clang++ "${flags[@]}" $P "${link[@]}" -o app
clang++ "${flags[@]}" $P -no-pie -fno-pie "${link[@]}" -o fixed
clang++ "${flags[@]}" -fdebug-info-for-profiling "${link[@]}" -o lines
clang++ "${flags[@]}" $P -DEXTRA=1 "${link[@]}" -o other

# record WAY OPTION... COMMAND...
record() {
	local output=$1.data
	[[ $1 != pipe* ]] || output=-
	perf record -q -N -e cpu-clock:u -F 20000 -o "$output" "${@:2}" > "$1.out"
	[[ $1 != pipe* ]] || mv "$1.out" "$1.data"
	perf script -i "$1.data" --show-mmap-events --no-inline -F pid,period,event,ip,dso > "$1.txt"
}

record plain ./app long run
record pipe ./app
record compressed -z ./app
record pipe-compressed -z -g ./app
record stacks -g ./app long run
record dwarf --call-graph=dwarf,64 ./app
record build-ids --buildid-mmap ./app
record threads --threads ./app
record exec sh -c './other; exec ./app'
record events -e task-clock:u ./app
record fixed -g ./fixed
record lines -g ./lines long run
