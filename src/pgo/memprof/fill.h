/*
 * --fill-callees: writes a MemProf profile with its callees added. All else stays, even comments.
 */
#pragma once
#include "base/sink.h"
#include "pgo/memprof/link.h"

/** What was changed. A site is an item of CallSites in each function that it is inlined into. */
struct pd_memprof_fill_summary {
	size_t added; /* callees */
	/* Items that got callees, that were in an old shape, and that still have no callee. */
	size_t filled, converted, without_callees;
};

PD_MUST_USE struct pd_error *pd_memprof_fill(const struct pd_memprof_link *link,
					     struct pd_sink *sink,
					     struct pd_memprof_fill_summary *ret);
