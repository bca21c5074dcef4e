/* From what a user types to the address ranges that it stands for. */
#pragma once
#include "probes/probe_set.h"

struct pd_query {
	struct pd_range range;
	uint32_t item;	/* the caller's number for what was typed */
	bool only_last; /* of the range's probes, just those at the highest address */
	bool is_answered;
};

struct pd_queries {
	struct pd_query *items;
	size_t count, capacity;
};

struct pd_lookup_options {
	const struct pd_probes *probes;
	bool nearest;
	bool is_loaded; /* numbers are of a process that mapped the file at load_address */
	uint64_t load_address;
};

/**
 * Appends the queries that `text` stands for: ADDR, FROM-TO, SYMBOL[+OFFSET] or, in an object,
 * SECTION+OFFSET. A name that several symbols share gives one for each; an unknown name, or an
 * address below the mapping, gives none. Returns NULL, or why the text is none of those forms.
 */
const char *pd_queries_add(struct pd_queries *queries, const struct pd_lookup_options *options,
			   struct pd_bytes text, uint32_t item);
