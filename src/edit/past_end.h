/*
 * An empty last block leaves its probes just past the function, maybe on the next one's first
 * byte. When code moves they go with their own function, whatever the map says of that address.
 */
#pragma once
#include "edit/address_map.h"
#include "probes/records/probes.h"

struct pd_past_end {
	uint64_t address; /* PD_DELETED_ADDRESS: the map is right about all the record's probes */
	const struct pd_map_span *span; /* decides for the probes there; NULL if they are lost */
};

/**
 * `moves_functions` says that the map rearranges functions, so that one's old end means nothing.
 * `near` is any span of the map, best one close to the record.
 */
struct pd_past_end pd_past_end_find(const struct pd_probes *probes, size_t record,
				    const struct pd_address_map *map, bool moves_functions,
				    const struct pd_map_span *near);
