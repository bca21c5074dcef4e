/* The records of .pseudo_probe_desc. */
#pragma once
#include "base/cursor.h"

#define PD_DESC_SECTION ".pseudo_probe_desc"

struct pd_desc {
	uint64_t guid, checksum;
	struct pd_bytes name; /* borrows the section's bytes */
};

/** Reads a record. False means end of data or bad data: pd_cursor_error tells which. */
bool pd_desc_next(struct pd_cursor *cur, struct pd_desc *ret);
