/* Writes a MemProf profile with its callees spliced in: all else, even comments, stays. */
#pragma once
#include "base/sink.h"
#include "pgo/memprof/link.h"

/** Counts of the items of CallSites, where a site is repeated for each function in it. */
struct pd_memprof_fill_summary {
	size_t added; /* callees */
	size_t filled, converted, without_callees;
};

PD_MUST_USE struct pd_error *pd_memprof_fill(const struct pd_memprof_link *link,
					     struct pd_sink *sink,
					     struct pd_memprof_fill_summary *ret);
