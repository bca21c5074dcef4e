/* Ranges of addresses, and lists of them. */
#pragma once
#include "base/error.h"

/** Addresses, both ends included. */
struct pd_range {
	uint64_t first, last;
};

struct pd_ranges {
	struct pd_range *items;
	size_t count, capacity;
};

/** Sorts ranges and joins those that overlap. */
PD_MUST_USE struct pd_error *pd_ranges_merge(struct pd_ranges *ranges);
