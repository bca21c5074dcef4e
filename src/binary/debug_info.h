/* Finds functions that were compiled without -g, which costs them their calls and inline trees. */
#pragma once
#include "binary/binary.h"

/** Indices of records. */
struct pd_record_numbers {
	uint32_t *items;
	size_t count, capacity;
};

/**
 * Appends the records of functions whose checksum says that they make calls, but that have no call
 * probe, no inlined record and no DWARF. If the file has no DWARF at all but some record has calls,
 * it was built with -g and then stripped, and nothing is appended. Off x86 such a file has lost its
 * calls all the same, since only DWARF has them; a profile of it is refused by call_probes.c.
 */
PD_MUST_USE struct pd_error *pd_find_records_without_debug_info(struct pd_binary *binary,
								struct pd_record_numbers *ret);

/** Warns, if there are such records, that a profile will lack their calls. */
PD_MUST_USE struct pd_error *pd_warn_of_missing_debug_info(struct pd_binary *binary);
