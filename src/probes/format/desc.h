/* The records of .pseudo_probe_desc. Each gives a function's GUID, its checksum and its name. */
#pragma once
#include "base/cursor.h"
#include "object/elf/section_names.h"

struct pd_desc {
	uint64_t guid, checksum;
	struct pd_bytes name; /* borrows the section's bytes */
};

/** Reads a record. False means end of data or bad data: pd_cursor_error tells which. */
bool pd_desc_next(struct pd_cursor *cur, struct pd_desc *ret);

/*
 * The checksum is LLVM's hash of the function's control-flow graph (computeCFGHash). From the top
 * it has 4 bits of flags, 12 for the number of calls, 16 that grow with the edges, and a CRC.
 */

/** How many calls the function made before inlining. Inline assembly counts as a call. */
static inline uint32_t pd_checksum_calls(uint64_t checksum)
{
	return checksum >> 48 & 0xfff;
}

/** Whether the graph has no edges. */
static inline bool pd_checksum_has_one_block(uint64_t checksum)
{
	return !(checksum >> 32 & 0xffff);
}
