/*
 * A file's code, divided into regions at the places where an instruction is known to start, so that
 * each region can be decoded by itself. It is read-only once built.
 */
#pragma once
#include "object/code/code.h"
#include "probes/records/probe_set.h"

/** From a symbol, or the start of a section, up to the next. Mostly a function and its padding. */
struct pd_code_region {
	uint64_t start, end; /* addresses; the end is excluded */
	const struct pd_elf_section *section;
	const struct pd_symbol *symbol; /* the largest that starts here, or NULL */
};

/** Consecutive regions that are enough work for one task of a thread. */
struct pd_code_batch {
	const struct pd_code_region *first, *end;
	struct pd_range addresses;
};

struct pd_code_map {
	const struct pd_elf *elf;
	PD_VEC(struct pd_code_region) regions; /* ascending and disjoint */
	PD_VEC(struct pd_code_batch) batches;
};

/**
 * Divides a file's code into regions. In code that no symbol covers, a region also starts at the
 * first probe of each record. `probes` may be NULL. It refuses a file whose code sections overlap.
 */
PD_MUST_USE struct pd_error *pd_code_map_build(const struct pd_elf *elf,
					       const struct pd_symbols *symbols,
					       const struct pd_probes *probes,
					       struct pd_code_map *ret);
/** Keeps the regions that are a function in the filter, or that hold a probe that passes it. */
PD_MUST_USE struct pd_error *pd_code_map_filter(struct pd_code_map *map,
						const struct pd_probes *probes,
						const struct pd_filter *filter);
void pd_code_map_deinit(struct pd_code_map *map);

/** The region that holds `address`, or NULL. */
const struct pd_code_region *pd_region_at(const struct pd_code_map *map, uint64_t address);

/** Whether it is in the PLT, which profiles count as part of the libraries that it leads to. */
static inline bool pd_is_plt(const struct pd_code_region *region)
{
	return pd_is_plt_section(region->section);
}

/**
 * The region's symbol, unless `address` is past its size: what follows a function may be another
 * whose symbol was stripped.
 */
static inline const struct pd_symbol *pd_function_in(const struct pd_code_region *region,
						     uint64_t address)
{
	const struct pd_symbol *symbol = region->symbol;
	return symbol && (!symbol->size || address - region->start < symbol->size) ? symbol : NULL;
}

static inline struct pd_bytes pd_region_code(const struct pd_code_map *map,
					     const struct pd_code_region *region)
{
	const uint8_t *section = pd_elf_stored(map->elf, region->section).data;
	return (struct pd_bytes){ section + (region->start - region->section->address),
				  region->end - region->start };
}
