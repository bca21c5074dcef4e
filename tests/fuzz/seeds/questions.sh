#!/bin/bash
source "$(dirname "$0")/lib.sh"

objdump -dr --disassemble=work app > seeds/gnu
llvm-objdump -d --disassemble-symbols=main app > seeds/llvm
