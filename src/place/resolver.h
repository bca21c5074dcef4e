/* The steps of placement and what they share. Only for this folder. */
#pragma once
#include "dwarf/lazy.h"
#include "elf/producer.h"
#include "probes/probes.h"

struct pd_resolver {
	struct pd_lazy_dwarf *dwarf;
	struct pd_probes *probes; /* its places are what is being filled in */
	const struct pd_symbols *symbols;
	struct pd_producer producer;
};

/** Step 1: places the records that hang on an absolute address, and marks the rest relative. */
PD_MUST_USE struct pd_error *pd_place_chains(const struct pd_resolver *resolver,
					     const struct pd_probe_section *section);

/**
 * Step 3, for what step 2 (one record, one symbol, and it fits) leaves. `disputed` holds the
 * numbers of the relative records concerned, sorted by key and then in section order.
 */
PD_MUST_USE struct pd_error *pd_place_disputes(const struct pd_resolver *resolver,
					       const struct pd_keyed *disputed, size_t count);

/** How large a function must be to hold the record. A probe may stand just past the last byte. */
static inline uint64_t pd_record_need(const struct pd_record *record)
{
	if (record->has_absolute)
		return 0;
	return record->low < 0 ? UINT64_MAX : (uint64_t)record->high;
}

/** Counts the record from `symbol`, which must be in code, with `doubt`. */
void pd_place_on(const struct pd_resolver *resolver, size_t record, const struct pd_symbol *symbol,
		 enum pd_doubt doubt);

/* DWARF's evidence. Without DWARF there is none. */

/** After `.symver NAME, ALIAS@V, remove`, only DWARF knows which symbol NAME's record is for. */
PD_MUST_USE struct pd_error *pd_place_versioned(const struct pd_resolver *resolver);

/** The place in the link of the symbol's source file, or PD_NONE. */
uint32_t pd_unit_of(const struct pd_resolver *resolver, const struct pd_symbol *symbol);

/** Call probes, by whether the line row at their address has their index. */
struct pd_agreement {
	size_t agreeing, others;
};

/** Adds what the record's calls would give if it were counted from `base`. */
void pd_compare_calls(const struct pd_resolver *resolver, size_t record, uint64_t base,
		      struct pd_agreement *sum);

/** The code of a function, even of a weak one that lost its symbol. */
struct pd_body {
	uint64_t guid, address;
	uint32_t unit;
};

struct pd_bodies {
	struct pd_body *items;
	size_t count, capacity;
};

/** By GUID and then by unit. It reads every unit, so it is the last resort. */
PD_MUST_USE struct pd_error *pd_bodies_find(struct pd_lazy_dwarf *dwarf, struct pd_bodies *ret);
