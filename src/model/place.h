/* The one resolver: it gives every top-level record its base address, or says why it cannot. */
#pragma once
#include "model/binary.h"
#include "model/producer.h"

struct pd_resolver {
	struct pd_binary *binary;
	struct pd_probes *probes; /* its places are what is being filled in */
	const struct pd_symbols *symbols;
	struct pd_producer producer;
};

PD_MUST_USE struct pd_error *pd_place_records(struct pd_binary *binary, struct pd_probes *probes);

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
