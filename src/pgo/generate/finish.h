/* llvm-profgen's later passes: from the counts of contexts to the profile that a build reads. */
#pragma once
#include "pgo/generate/options.h"
#include "pgo/profile/profile.h"
#include "pgo/samples/samples.h"

/** Writes the pre-inliner's decisions, trims, merges and nests, as far as `options` ask. */
PD_MUST_USE struct pd_error *pd_profile_finish(struct pd_binary *binary,
					       const struct pd_samples *samples,
					       const struct pd_profgen_options *options,
					       struct pd_profile *profile);
