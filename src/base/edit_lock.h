/* Makes edits of one file take turns, so that each starts from the result of the one before. */
#pragma once
#include "base/mapping.h"

/**
 * Maps `path` for an edit that will be written to `output`. If they are one file, *is_in_place is
 * set, and other edits wait until the mapping is deinitialised. `output` may be NULL. `ret` starts
 * zeroed, and may be deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_map_for_edit(const char *path, const char *output,
					     struct pd_mapping *ret, bool *is_in_place);
