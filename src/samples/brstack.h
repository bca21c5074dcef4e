/* The items of perf's brstack field: "0xFROM/0xTO", and then any other fields after slashes. */
#pragma once
#include "base/bytes.h"

struct pd_brstack_item {
	uint64_t from, to;
	bool has_fields;
};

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

/** Takes up to `room` items off `text` and returns how many. It stops before anything else. */
size_t pd_brstack_take(struct pd_brstack_reader *reader, struct pd_bytes *text,
		       struct pd_brstack_item *ret, size_t room);
