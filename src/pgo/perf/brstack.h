/*
 * Parses the brstack field of perf's text: a list of items such as "0x401a2c/0x401a10/P/-/-/0".
 * Each item is a branch's source and target, followed by flags that vary with the version of perf.
 *
 * Converting hexadecimal digits is most of the cost of reading such text, and a program takes the
 * same few branches over and over. So the text of "0xFROM/0xTO/" is the key of a direct-mapped
 * cache that holds the two numbers. The key's length is taken to be that of the last item
 * converted, since nearly all addresses of a program have as many digits. Where that is wrong the
 * look-up misses.
 */
#pragma once
#include "pgo/perf/recording.h"

#define PD_BRSTACK_CACHE_SLOTS 4096
#define PD_ITEM_WORDS 4 /* the size of a key, in 64-bit words */

/** Zero-initialised is empty. */
struct pd_brstack_reader {
	size_t length; /* of the last item that was converted, with the character after it */
	uint64_t mask[PD_ITEM_WORDS]; /* a mask that keeps the first `length` bytes of a key */
	struct pd_cached_branch {
		uint64_t text[PD_ITEM_WORDS];
		uint64_t from, to;
	} items[PD_BRSTACK_CACHE_SLOTS];
};

/** Splits a line before its first item. False if it has none. */
bool pd_brstack_find(struct pd_bytes line, struct pd_bytes *before, struct pd_bytes *items);

/**
 * Converts the taken branches among the items, up to `room` of them, and returns how many. It stops
 * before anything else, and leaves out an item that is cut off, which sets *is_cut.
 */
size_t pd_brstack_take(struct pd_brstack_reader *reader, struct pd_bytes items,
		       struct pd_raw_branch *ret, size_t room, bool *is_cut);
