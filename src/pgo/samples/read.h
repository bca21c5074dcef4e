/* From recordings to the samples of their binaries, in one pass over each. */
#pragma once
#include "base/lines.h"
#include "pgo/samples/binaries.h"

/**
 * Adds up the recordings, which are opened one at a time; "-" is standard input. It fills the
 * table, and the `samples` of each binary that is counted. It fails, saying why, rather than give
 * no samples, those of another build, or a sum of unlike ones.
 */
PD_MUST_USE struct pd_error *pd_samples_read(struct pd_binaries *binaries, const char *const *paths,
					     size_t count);

/** The same for one recording that is open and unread. */
PD_MUST_USE struct pd_error *pd_samples_read_from(struct pd_binaries *binaries,
						  struct pd_lines *input);
