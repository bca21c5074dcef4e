/* How many bytes a function has in the binary: on its own, and in each place where it is inlined.
 */
#pragma once
#include "pgo/profile/profile.h"
#include "pgo/samples/samples.h"

/**
 * `ret` starts zeroed. It becomes a tree upside down: a root is a function, its children are the
 * functions that it is inlined into, and a listed frame's total is a size. Only functions that ran
 * are measured.
 */
PD_MUST_USE struct pd_error *pd_measure_functions(struct pd_binary *binary,
						  const struct pd_samples *samples, bool by_probes,
						  struct pd_profile *ret);
