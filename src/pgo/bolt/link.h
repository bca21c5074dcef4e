/*
 * Joins BOLT's profile to the binary that was profiled: finds each function's symbol and each
 * block's addresses, neither of which the profile gives.
 */
#pragma once
#include "binary/binary.h"
#include "pgo/bolt/blocks.h"
#include "probes/records/probe_set.h"

struct pd_bolt_link {
	const struct pd_bolt_profile *profile;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_symbol **symbols; /* for each function; NULL if the binary has none such */
	struct pd_block_place *places;	  /* for each block */
	size_t by_verdict[PD_BLOCK_VERDICTS];
};

/**
 * Joins a profile to a binary, and refuses the profile of another binary. For a block that cannot
 * be placed, `places` says why.
 */
PD_MUST_USE struct pd_error *pd_bolt_link_init(struct pd_bolt_link *ret,
					       const struct pd_bolt_profile *profile,
					       struct pd_binary *binary);
void pd_bolt_link_deinit(struct pd_bolt_link *link);

/** The name in reports, such as "placed". Scripts rely on it. */
const char *pd_block_verdict_name(enum pd_block_verdict verdict);

/** The code of a function that has a symbol. */
static inline struct pd_range pd_bolt_range(const struct pd_symbol *symbol)
{
	return (struct pd_range){ symbol->address,
				  symbol->address + PD_MAX(pd_symbol_extent(symbol), 1) - 1 };
}
