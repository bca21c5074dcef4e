/* The inline trees and descriptors of a profile's functions, numbered as BOLT 22 numbers them. */
#pragma once
#include "pgo/bolt/link.h"

struct pd_bolt_trees {
	uint32_t *records; /* for each function: the one that is its tree, or PD_NONE */
	size_t uncertain;  /* functions left without, for a guessed place or a missing descriptor */
	struct pd_bolt_numbers guids, checksums; /* the commonest first */
	struct pd_u64map by_guid, by_checksum;	 /* to their places in those */
};

/** Decodes only the profiled functions. `ret` starts zeroed. */
PD_MUST_USE struct pd_error *pd_bolt_trees_find(const struct pd_bolt_link *link,
						struct pd_bolt_trees *ret);
void pd_bolt_trees_deinit(struct pd_bolt_trees *trees);

/** Replaces the set with a record whose nodes are in breadth-first order, and its probes by
 * address. */
PD_MUST_USE struct pd_error *pd_bolt_tree_decode(const struct pd_probes *probes, uint32_t record,
						 struct pd_probe_set *set);
