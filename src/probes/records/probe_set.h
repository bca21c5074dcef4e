/* Decoded probes with their inline trees. A set is scratch space: clear it and use it again. */
#pragma once
#include "base/ranges.h"
#include "probes/records/probes.h"

/** A function, or one inlined copy of it. A parent always comes before its children. */
struct pd_node {
	uint64_t guid;
	uint32_t parent;   /* PD_NONE at the top */
	uint32_t callsite; /* the index of the parent's call probe; 0 at the top */
	uint32_t record;   /* the top-level record that it is in */
	uint32_t depth;
};

struct pd_probe {
	uint64_t address; /* if unresolved, the offset in its function */
	uint32_t node;
	uint32_t index, discriminator;
	uint8_t type;	    /* enum pd_probe_type */
	uint8_t attributes; /* PD_FLAG_ATTRIBUTES bits, unshifted */
	uint8_t placement;  /* enum pd_placement */
};

/** Zero-initialised is empty. */
struct pd_probe_set {
	PD_VEC(struct pd_probe) probes;
	PD_VEC(struct pd_node) nodes;
};

/** A run of positions in an array, such as a set's probes. `end` is excluded. */
struct pd_slice {
	size_t first, end;
};

static inline bool pd_probe_is_placed(const struct pd_probe *probe)
{
	return probe->placement <= PD_GUESS;
}

/** Makes a probe, all but its node, for a record with this placement. It is for visitors. */
PD_INLINE struct pd_probe pd_probe_of(const struct pd_raw_probe *raw, uint64_t address,
				      uint8_t placement)
{
	const bool is_deleted = address == PD_DELETED_ADDRESS && placement != PD_UNRESOLVED;
	return (struct pd_probe){
		.address = address,
		.index = raw->index,
		.discriminator = raw->discriminator,
		.type = raw->flags & PD_FLAG_TYPE,
		.attributes = raw->flags & PD_FLAG_ATTRIBUTES,
		.placement = is_deleted ? PD_DELETED : placement,
	};
}

/** The error for a record that was scanned and no longer decodes. */
PD_MUST_USE struct pd_error *pd_record_changed(const struct pd_probes *probes, size_t record);

static inline void pd_probe_set_clear(struct pd_probe_set *set)
{
	set->probes.count = set->nodes.count = 0;
}

/** Fills ret[0] to ret[node->depth] with the nodes from the top-level function down to `node`. */
static inline void pd_inline_stack(const struct pd_probe_set *set, const struct pd_node *node,
				   const struct pd_node **ret)
{
	for (; node->depth; node = &set->nodes.items[node->parent])
		ret[node->depth] = node;
	ret[0] = node;
}

void pd_probe_set_deinit(struct pd_probe_set *set);

/**
 * Appends the probes and nodes of `other`, with the nodes renumbered. False when memory runs out.
 */
PD_MUST_USE bool pd_probe_set_append(struct pd_probe_set *set, const struct pd_probe_set *other);

/** Appends all the nodes and probes of one top-level record, in section order. */
PD_MUST_USE struct pd_error *pd_probe_set_decode(struct pd_probe_set *set,
						 const struct pd_probes *probes, size_t record);

/**
 * A set of GUIDs. A probe passes if the set has its function, a function that it is inlined into,
 * or its record's symbol.
 */
struct pd_filter {
	struct pd_u64map guids;
};

/** Whether the filter has the GUID. A NULL filter lets everything pass. */
static inline bool pd_filter_has(const struct pd_filter *filter, uint64_t guid)
{
	return !filter || pd_u64map_get(&filter->guids, guid) != PD_NONE;
}

/** What pd_probe_set_select is to find. */
struct pd_selection {
	const struct pd_range *ranges; /* ascending and disjoint: see pd_ranges_merge */
	size_t count;
	const struct pd_filter *filter;
	uint32_t jobs; /* 0 and 1 start no thread */
};

/**
 * Replaces the set with the placed probes in the ranges, by address and, at one address, in
 * section order; and with only the nodes that they need. Each record is decoded at most once, so
 * one call with many ranges is much quicker than many calls.
 */
PD_MUST_USE struct pd_error *pd_probe_set_select(struct pd_probe_set *set,
						 const struct pd_probes *probes,
						 struct pd_selection selection);

/** Replaces the set with one record's probes that pass the filter, in section order. */
PD_MUST_USE struct pd_error *pd_probe_set_filter(struct pd_probe_set *set,
						 const struct pd_probes *probes, size_t record,
						 const struct pd_filter *filter);

/**
 * Cuts the address space into windows: ascending ranges of a few thousand probes each, which
 * together hold every placed probe and rarely share a record. A pass over all probes in address
 * order selects one window at a time, so that it never holds them all.
 */
PD_MUST_USE struct pd_error *pd_probe_windows(const struct pd_probes *probes,
					      struct pd_ranges *ret);
