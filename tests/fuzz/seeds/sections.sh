#!/bin/bash
source "$(dirname "$0")/lib.sh"

for section in pseudo_probe pseudo_probe_desc llvm_stats; do
	dump .$section app $section
done
