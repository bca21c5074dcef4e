/* The inline trees and descriptors of a profile's functions, numbered as BOLT 22 numbers them. */
#pragma once
#include "pgo/bolt/link.h"

struct pd_bolt_trees {
	uint32_t *records; /* for each function, its record in .pseudo_probe, or PD_NONE */
	/*
	 * Functions that get no record, because its address is a guess or a descriptor is missing.
	 */
	size_t uncertain;
	struct pd_bolt_numbers guids, checksums; /* the commonest first */
	struct pd_u64map by_guid, by_checksum;	 /* to indices in those two lists */
};

/**
 * Finds the record of each function of the profile. Decodes only the profiled functions. `ret`
 * starts zeroed.
 */
PD_MUST_USE struct pd_error *pd_bolt_trees_find(const struct pd_bolt_link *link,
						struct pd_bolt_trees *ret);
void pd_bolt_trees_deinit(struct pd_bolt_trees *trees);

/**
 * Replaces the set with one record. Its nodes are in breadth-first order, as BOLT numbers them, and
 * its probes are sorted by address.
 */
PD_MUST_USE struct pd_error *pd_bolt_tree_decode(const struct pd_probes *probes, uint32_t record,
						 struct pd_probe_set *set);
