/* The probe discriminators in a file's DWARF: the second record that call probes leave. */
#pragma once
#include "binary/binary.h"
#include "probes/records/probe_set.h"

/** A line row, or one address range of an inlined call, that has a probe discriminator. */
struct pd_call_mark {
	uint64_t start, end; /* end is excluded; a row can be empty */
	struct pd_frame call;
	uint64_t guid;				/* of call.function, if that has a name */
	const struct pd_dwarf_function *callee; /* NULL for a line row */
};

struct pd_call_marks {
	struct pd_call_mark *items;
	size_t count, capacity;
};

/**
 * By start address; at one address, inlined calls outermost first and then rows. `filter` may be
 * NULL. PD_ERROR_ABSENT, with the reason, if the file has none at all.
 */
PD_MUST_USE struct pd_error *pd_call_marks_find(struct pd_binary *binary,
						const struct pd_filter *filter,
						struct pd_call_marks *ret);
