/* Finds functions that were compiled without -g, which costs them their calls and inline trees. */
#pragma once
#include "binary/binary.h"

/** Indices of records. */
struct pd_record_numbers {
	uint32_t *items;
	size_t count, capacity;
};

/**
 * Appends the records of functions that make calls, of which neither the probes nor DWARF know.
 * In a file without any DWARF, none if some record shows that -g was used.
 */
PD_MUST_USE struct pd_error *pd_find_records_without_debug_info(struct pd_binary *binary,
								struct pd_record_numbers *ret);

/** Warns, for a profile, if there are such records. */
PD_MUST_USE struct pd_error *pd_warn_of_missing_debug_info(struct pd_binary *binary);
