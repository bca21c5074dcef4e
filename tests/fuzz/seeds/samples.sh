#!/bin/bash
source "$(dirname "$0")/lib.sh"

record_trace
head -n 12 lbr > seeds/lbr
cp hybrid seeds
profgen --binary=app --perfscript=hybrid --skip-symbolization -o seeds/summed 2> profgen.log
