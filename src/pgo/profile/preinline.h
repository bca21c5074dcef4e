/*
 * Decides, for the whole program at once, which contexts the compiler is to inline. The others are
 * added to their function's own record. probedump-samples(7) states the rules.
 */
#pragma once
#include "pgo/profile/summary.h"

#define PD_DEFAULT_INLINE_BYTES 1500

struct pd_inline_rules {
	/*
	 * A call that ran `cold` times or fewer is not inlined. From there to `hottest`, the size
	 * that a callee may have grows in proportion, up to 100 times `hot_bytes`.
	 */
	uint64_t cold, hottest;
	uint64_t hot_bytes;
};

/**
 * Marks the contexts to inline. `sizes` comes from pd_measure_functions: its totals are bytes of
 * code. The contexts remain.
 */
PD_MUST_USE struct pd_error *pd_preinline(struct pd_profile *profile,
					  const struct pd_profile *sizes,
					  struct pd_inline_rules rules);
