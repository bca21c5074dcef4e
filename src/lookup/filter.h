/* From what a user types for a function to the GUIDs that it means. */
#pragma once
#include "binary/binary.h"
#include "probes/records/probe_set.h"

/**
 * Adds the functions that `pattern` names, by the rules of pd_function_names_find, or gives
 * PD_ERROR_ABSENT if there are none. A GUID is added without checking that the file has it.
 */
PD_MUST_USE struct pd_error *pd_filter_add(struct pd_filter *filter, struct pd_binary *binary,
					   const char *pattern);
/** Gives PD_ERROR_ABSENT if `pattern` is a GUID that nothing in the file has. This can be slow. */
PD_MUST_USE struct pd_error *pd_filter_check_guid(struct pd_binary *binary, const char *pattern);
void pd_filter_deinit(struct pd_filter *filter);
