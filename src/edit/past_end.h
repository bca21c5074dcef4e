/*
 * If a function's last block is empty, its probes lie just past the function's end, which may be
 * the first byte of the next function. When code moves, they must go with their own function,
 * whatever the map says of that address. With f at 10-1f, g at 20-2f and the rules "10-20 110" and
 * "20-30 220", a probe of f at 20 goes to 120, and one of g at 20 goes to 220.
 */
#pragma once
#include "edit/address_map.h"
#include "probes/records/probes.h"

struct pd_past_end {
	/*
	 * The function's end, or PD_DELETED_ADDRESS if the record's probes need no special
	 * treatment.
	 */
	uint64_t address;
	/* The span whose rule moves the probes at `address`. NULL if they have to be deleted. */
	const struct pd_map_span *span;
};

/**
 * Decides what happens to a record's probes at its function's end. `moves_functions` says that the
 * map rearranges the blocks of functions, so that the old end has no counterpart. `near` is any
 * span of the map. The closer it is to the record, the faster the search.
 */
struct pd_past_end pd_past_end_find(const struct pd_probes *probes, size_t record,
				    const struct pd_address_map *map, bool moves_functions,
				    const struct pd_map_span *near);
