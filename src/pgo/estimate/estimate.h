/* Estimates how often code ran from timer samples, which only say where the time went. */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Fills samples->runs and samples->branches from samples->hits. Unless `with_contexts` is set, all
 * the counts are in the empty context. Does nothing if there are no hits.
 */
PD_MUST_USE struct pd_error *pd_estimate_counts(struct pd_binary *binary,
						struct pd_samples *samples, bool with_contexts);
