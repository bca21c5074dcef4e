/* From what a user types for a function to the GUIDs that it means. */
#pragma once
#include "binary/binary.h"
#include "probes/probe_set.h"

/**
 * Adds the descriptors and symbols that `pattern` matches: a linkage name, a GUID, or a glob; or,
 * failing that, a demangled name with or without its parameters. PD_ERROR_ABSENT if none does.
 */
PD_MUST_USE struct pd_error *pd_filter_add(struct pd_filter *filter, struct pd_binary *binary,
					   const char *pattern);
void pd_filter_deinit(struct pd_filter *filter);
