/*
 * The code sizes that the pre-inliner weighs: of each function on its own, and in each place where
 * it was inlined. Each instruction's bytes go to the innermost function that DWARF gives it.
 */
#pragma once
#include "pgo/profile/profile.h"
#include "pgo/samples/samples.h"

/**
 * Measures the functions that ran. `ret` starts zeroed, and becomes a profile whose contexts are
 * reversed, so that the closest known context is the longest matching prefix. If 12 bytes of g are
 * inlined into f, the root g has a child f with the total 12.
 */
PD_MUST_USE struct pd_error *pd_measure_functions(struct pd_binary *binary,
						  const struct pd_samples *samples, bool by_probes,
						  struct pd_profile *ret);
