/* From recordings to the samples of one binary. */
#pragma once
#include "base/lines.h"
#include "pgo/samples/options.h"
#include "pgo/samples/samples.h"

/**
 * Adds up the recordings, which are opened one at a time; "-" is standard input. Fails, saying
 * why, rather than give no samples, those of another build, or a sum of unlike ones.
 */
PD_MUST_USE struct pd_error *pd_samples_read(struct pd_binary *binary, const char *const *paths,
					     size_t count, const struct pd_sample_options *options,
					     struct pd_samples **ret);

/** The same for one recording that is open and unread. */
PD_MUST_USE struct pd_error *pd_samples_read_from(struct pd_binary *binary, struct pd_lines *input,
						  const struct pd_sample_options *options,
						  struct pd_samples **ret);
