/* Reads the JSON of --stats, --check-profile or --fail-if back, as a baseline. */
#pragma once
#include "stats/baseline.h"

/** Whether the file starts as JSON does. */
bool pd_looks_like_json(struct pd_bytes image);

/**
 * Reads a baseline. Takes one object a line, as probedump writes them, and also what jq makes of
 * that: indented objects, or one list. `ret` starts zeroed, and may be deinitialised even after a
 * failure.
 */
PD_MUST_USE struct pd_error *pd_baseline_read(const char *path, struct pd_bytes image,
					      struct pd_baseline *ret);
