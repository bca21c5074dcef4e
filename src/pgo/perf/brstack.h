/* The items of perf's brstack field: "0xFROM/0xTO", and then any other fields after slashes. */
#pragma once
#include "pgo/perf/recording.h"

#define PD_REMEMBERED_ITEMS 4096
#define PD_ITEM_WORDS 4

/**
 * A trace repeats the same few branches, so their text is remembered rather than converted again.
 * Zero-initialised is empty.
 */
struct pd_brstack_reader {
	size_t length; /* of the last item that was converted, with the character after it */
	uint64_t mask[PD_ITEM_WORDS];
	struct pd_remembered_item {
		uint64_t text[PD_ITEM_WORDS];
		uint64_t from, to;
	} items[PD_REMEMBERED_ITEMS];
};

/** Splits a line before its first item. False if it has none. */
bool pd_brstack_find(struct pd_bytes line, struct pd_bytes *before, struct pd_bytes *items);

/**
 * Converts the taken branches among the items, up to `room` of them, and returns how many. It stops
 * before anything else, and leaves out an item that is cut off, which sets *is_cut.
 */
size_t pd_brstack_take(struct pd_brstack_reader *reader, struct pd_bytes items,
		       struct pd_raw_branch *ret, size_t room, bool *is_cut);
