#!/bin/bash
source "$(dirname "$0")/lib.sh"

record_trace
head -n 12 lbr > seeds/lbr
cp hybrid seeds
head -c 2000 whole.data > seeds/branches.data

# timer NAME OPTION...: a recording by the real perf, as a pipe has it.
timer() {
	perf record -q -N -e cpu-clock:u -F 20000 "${@:2}" -o - ./app 3 > "seeds/$1" 2> perf.log || true
}
timer pipe.data -g
timer compressed.data -z --buildid-mmap
profgen --binary=app --perfscript=hybrid --skip-symbolization -o seeds/summed 2> profgen.log
