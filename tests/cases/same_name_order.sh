#!/bin/bash
# Same-name statics whose address order is the reverse of link order (the second is cold). Outputs:
# order-<linker>, order-lld-reversed, and twins with unique names, twin-*.
source "$(dirname "$0")/lib.sh"

sample work_short.c a.c
sample work_long.c b.c
sample work_main.c m.c

build() {
	clang -O1 -g $P -DHEAT=cold -ffunction-sections "${@:2}" -c a.c b.c m.c
	for linker in bfd gold mold; do
		link_with $linker a.o b.o m.o -o "$1-$linker"
	done
	link_with lld -Wl,-z,keep-text-section-prefix a.o b.o m.o -o "$1-lld"
	link_with lld -Wl,--shuffle-sections='.text*=-1' a.o b.o m.o -o "$1-lld-reversed"
}
build twin
build order $PLAIN_NAMES
