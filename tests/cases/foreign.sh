#!/bin/bash
# Files that hold no probes for us. Outputs: macho.o, coff.o, bitcode.o, plain (ELF, built without
# probes), plain.o, and mixed.a (plain.o, bitcode.o and probed.o).
source "$(dirname "$0")/lib.sh"

echo 'int main(void) { return 0; }' > m.c
clang --target=x86_64-apple-macos11 -c m.c -o macho.o
clang --target=x86_64-pc-windows-msvc -c m.c -o coff.o
clang -flto=thin -g $P -c m.c -o bitcode.o
clang -g $P -c m.c -o probed.o
clang -c m.c -o plain.o
clang plain.o -o plain
ar rcS mixed.a plain.o bitcode.o probed.o
