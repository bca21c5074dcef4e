/*
 * From a GUID to a name, for every function that a file's descriptors, symbols or DWARF name. It
 * also works for a file without probes.
 */
#pragma once
#include "binary/binary.h"

struct pd_guid_name {
	uint64_t guid;
	struct pd_bytes name; /* borrowed from the binary */
};

/** Zero-initialised is empty. */
struct pd_guid_names {
	PD_VEC(struct pd_guid_name) list; /* each GUID once */
	bool has_inlinees; /* descriptors or DWARF were read, so inlined functions are named too */

	/* private */
	struct pd_u64map by_guid;
};

PD_MUST_USE struct pd_error *pd_guid_names_load(struct pd_binary *binary,
						struct pd_guid_names *names);
void pd_guid_names_deinit(struct pd_guid_names *names);

/** The name of the function with this GUID, or empty if the file has none. */
static inline struct pd_bytes pd_guid_names_get(const struct pd_guid_names *names, uint64_t guid)
{
	const uint32_t index = pd_u64map_get(&names->by_guid, guid);
	return index == PD_NONE ? (struct pd_bytes){ 0 } : names->list.items[index].name;
}
