# shellcheck shell=bash
# link_twins [FLAG...]: links a.c, b.c and m.c in five ways as order-*, and again as twin-*, where
# static functions have unique names.
link_twins() {
	local prefix linker
	for prefix in twin order; do
		[[ $prefix == twin ]] || set -- "$@" "$PLAIN_NAMES"
		clang -O1 -g "$P" -ffunction-sections "$@" -c a.c b.c m.c
		for linker in bfd gold mold; do
			link_with $linker a.o b.o m.o -o $prefix-$linker
		done
		link_with lld -Wl,-z,keep-text-section-prefix a.o b.o m.o -o $prefix-lld
		link_with lld -Wl,--shuffle-sections='.text*=-1' a.o b.o m.o -o $prefix-lld-reversed
	done
}
