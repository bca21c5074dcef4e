/* From samples to a profile, by the rules of llvm-profgen. probedump-formats(5) states them. */
#pragma once
#include "pgo/generate/options.h"
#include "pgo/generate/paths.h"
#include "pgo/samples/samples.h"

/** `ret` starts zeroed. The contexts of `samples` may gain frames. */
PD_MUST_USE struct pd_error *pd_profile_generate(struct pd_binary *binary,
						 struct pd_samples *samples,
						 const struct pd_profgen_options *options,
						 struct pd_profile *ret);

/* Its steps, which fill paths->profile. PD_NONE stands for a failure, as in profile.h. */

PD_MUST_USE struct pd_error *pd_generate_by_probes(struct pd_binary *binary,
						   const struct pd_samples *samples,
						   struct pd_paths *paths);
PD_MUST_USE struct pd_error *pd_generate_by_lines(struct pd_binary *binary,
						  const struct pd_samples *samples,
						  struct pd_paths *paths);

/** The function whose first byte is at `address`, or NULL; a part of one is none. */
const struct pd_symbol *pd_entry_at(const struct pd_samples *samples, uint64_t address);
/** A site ran at least as often as it called. Like llvm-profgen, it leaves inlined frames alone. */
void pd_raise_to_targets(struct pd_profile *profile);
