/*
 * Call probes as DWARF has them. Besides .pseudo_probe, clang stores each call's probe in the
 * discriminator of its line row or inlined subroutine. Such an entry is a call mark.
 */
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
 * Lists the marks by start address. At one address, inlined calls come first, from the outermost,
 * and then rows. `filter` may be NULL. Gives PD_ERROR_ABSENT if the file has no marks at all.
 */
PD_MUST_USE struct pd_error *pd_call_marks_find(struct pd_binary *binary,
						const struct pd_filter *filter,
						struct pd_call_marks *ret);
