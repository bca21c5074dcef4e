/* A file's code, cut wherever an instruction is known to start. Read-only once built. */
#pragma once
#include "object/code/code.h"
#include "probes/records/probe_set.h"

/** From a symbol, or the start of a section, up to the next. */
struct pd_code_region {
	uint64_t start, end;
	const struct pd_elf_section *section;
	const struct pd_symbol *symbol; /* that starts here, or NULL */
};

struct pd_code_map {
	const struct pd_elf *elf;
	PD_VEC(struct pd_code_region) regions; /* ascending and disjoint */
	PD_VEC(size_t) batches; /* the first region of each task, then regions.count */
};

/** Where no symbol says so, a record's first probe starts an instruction. `probes` may be NULL. */
PD_MUST_USE struct pd_error *pd_code_map_build(const struct pd_elf *elf,
					       const struct pd_symbols *symbols,
					       const struct pd_probes *probes,
					       struct pd_code_map *ret);
/** Keeps the regions that are a function in the filter, or that hold a probe that passes it. */
PD_MUST_USE struct pd_error *pd_code_map_filter(struct pd_code_map *map,
						const struct pd_probes *probes,
						const struct pd_filter *filter);
void pd_code_map_deinit(struct pd_code_map *map);

static inline size_t pd_code_map_tasks(const struct pd_code_map *map)
{
	return map->batches.count - 1;
}

/** The region that holds `address`, or NULL. */
const struct pd_code_region *pd_region_at(const struct pd_code_map *map, uint64_t address);

/** Whether it is of the PLT, which counts as part of the libraries that it leads to. */
static inline bool pd_is_plt(const struct pd_code_region *region)
{
	return pd_bytes_starts(pd_bytes_of(region->section->name), ".plt");
}

static inline struct pd_bytes pd_region_code(const struct pd_code_map *map,
					     const struct pd_code_region *region)
{
	const uint8_t *section = pd_elf_stored(map->elf, region->section).data;
	return (struct pd_bytes){ section + (region->start - region->section->address),
				  region->end - region->start };
}
