/* The samples that fell in the binary, but in code that no profile can speak of. */
#pragma once
#include "pgo/samples/samples.h"

struct pd_unprobed {
	uint64_t samples;
	const struct pd_symbol *hottest; /* the function with most of them, or NULL */
	bool is_by_lines; /* the binary has no probes, so this is the code without DWARF */
};

PD_MUST_USE struct pd_error *pd_find_unprobed(struct pd_binary *binary,
					      const struct pd_samples *samples,
					      struct pd_unprobed *ret);
