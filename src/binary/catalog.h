/* Every function that a file names, in descriptors, symbols or DWARF: it needs no probes. */
#pragma once
#include "binary/binary.h"

struct pd_catalog_entry {
	uint64_t guid;
	struct pd_bytes name; /* borrowed from the binary */
};

/** Zero-initialised is empty. */
struct pd_catalog {
	PD_VEC(struct pd_catalog_entry) list; /* each GUID once */
	bool has_inlinees;		      /* functions without a symbol are named too */

	/* private */
	struct pd_u64map by_guid;
};

PD_MUST_USE struct pd_error *pd_catalog_load(struct pd_binary *binary, struct pd_catalog *catalog);
void pd_catalog_deinit(struct pd_catalog *catalog);

/** Its place in the list, or PD_NONE. */
static inline uint32_t pd_catalog_number(const struct pd_catalog *catalog, uint64_t guid)
{
	return pd_u64map_get(&catalog->by_guid, guid);
}

/** Empty if the file has no such function. */
static inline struct pd_bytes pd_catalog_name(const struct pd_catalog *catalog, uint64_t guid)
{
	const uint32_t index = pd_catalog_number(catalog, guid);
	return index == PD_NONE ? (struct pd_bytes){ 0 } : catalog->list.items[index].name;
}
