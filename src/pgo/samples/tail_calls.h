/* Puts back the frames that tail calls took off the call stacks. */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Where a stack has a call that never went to the function after it, and just one chain of sampled
 * tail calls leads there, the chain's jumps become calls of the context. Otherwise the context is
 * cut there. Runs and branches may then have the same ends and context twice. With `only_indirect`,
 * what follows a direct call is left alone.
 */
PD_MUST_USE struct pd_error *pd_infer_tail_calls(struct pd_samples *samples, bool only_indirect,
						 const struct pd_reporter *reporter);
