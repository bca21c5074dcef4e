/*
 * Counts the samples that fell in the binary, but in code without probes or, for a profile by
 * lines, without DWARF. A profile cannot hold them.
 */
#pragma once
#include "pgo/samples/samples.h"

struct pd_unprobed {
	uint64_t samples;
	/*
	 * The function with the most of them. NULL if there is none, or code without a symbol has
	 * more.
	 */
	const struct pd_symbol *hottest;
	bool is_by_lines; /* the binary has no probes, so DWARF is what counts */
};

PD_MUST_USE struct pd_error *pd_find_unprobed(struct pd_binary *binary,
					      const struct pd_samples *samples,
					      struct pd_unprobed *ret);
