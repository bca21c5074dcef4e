/*
 * Decides, for the whole program at once, which contexts the compiler is to inline. The others are
 * added to their function's own record. probedump-formats(5) states the rules.
 */
#pragma once
#include "pgo/profile/summary.h"

#define PD_DEFAULT_INLINE_BYTES 1500

struct pd_inline_rules {
	uint64_t cold, hottest; /* counts of calls, between which the allowed size grows */
	uint64_t hot_bytes;	/* the hottest may have 100 times this */
};

/** `sizes` is as pd_measure_functions gives it. The profile keeps its contexts. */
PD_MUST_USE struct pd_error *pd_preinline(struct pd_profile *profile,
					  const struct pd_profile *sizes,
					  struct pd_inline_rules rules);
