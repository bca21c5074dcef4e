/* The records that a probe-based profile leaves out. */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Gives a flag for each node of `set`, to be freed. It is set, with a warning, where a descriptor
 * is missing; and, as llvm-profgen does, for inlined code that lost its place in the tree, unless
 * its function also ran on its own.
 */
PD_MUST_USE struct pd_error *pd_find_omissions(struct pd_binary *binary,
					       const struct pd_samples *samples,
					       const struct pd_probe_set *set, bool **ret);
