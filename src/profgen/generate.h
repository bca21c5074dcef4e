/* From samples to a profile, by the rules of llvm-profgen. probedump-formats(5) states them. */
#pragma once
#include "profile/profile.h"
#include "samples/samples.h"

/** By probes if the binary has them, and otherwise by source lines. `ret` starts zeroed. */
PD_MUST_USE struct pd_error *pd_profile_generate(struct pd_binary *binary,
						 const struct pd_samples *samples,
						 bool with_contexts, struct pd_profile *ret);

/* Its steps. In them PD_NONE stands for a failure, as in profile.h. */

PD_MUST_USE struct pd_error *pd_generate_by_probes(struct pd_binary *binary,
						   const struct pd_samples *samples,
						   struct pd_profile *profile);
PD_MUST_USE struct pd_error *pd_generate_by_lines(struct pd_binary *binary,
						  const struct pd_samples *samples,
						  struct pd_profile *profile);

/** Stands for the site above an outermost frame. */
#define PD_NO_CALLER (PD_NONE - 1)

/** The frame `name` under `site`: a further frame of a context, or else an inlined one. */
uint32_t pd_generated_frame(struct pd_profile *profile, uint32_t site, uint32_t name);
/** The function whose first byte is at `address`, or NULL; a fragment is none. */
const struct pd_symbol *pd_entry_at(const struct pd_samples *samples, uint64_t address);
/** A site ran at least as often as it called. Like llvm-profgen, it leaves inlined frames alone. */
void pd_raise_to_targets(struct pd_profile *profile);
