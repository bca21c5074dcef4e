/* From samples that only say where time went to how often code ran. */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Fills samples->runs and samples->branches, by address, from samples->hits. Without
 * `with_contexts` they are all in the empty context. Does nothing if there are no hits.
 */
PD_MUST_USE struct pd_error *pd_estimate_counts(struct pd_binary *binary,
						struct pd_samples *samples, bool with_contexts);
