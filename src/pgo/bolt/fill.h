/* Writes BOLT's profile again, with the probes that BOLT 22 would have given it. */
#pragma once
#include "base/sink.h"
#include "pgo/bolt/link.h"

struct pd_bolt_fill_summary {
	size_t functions, blocks; /* how many of each got probes */
	size_t uncertain;	  /* as in pd_bolt_trees */
};

/**
 * Writes the profile with probes. It replaces any that the profile had, and keeps all its other
 * text.
 */
PD_MUST_USE struct pd_error *pd_bolt_fill(const struct pd_bolt_link *link, struct pd_sink *sink,
					  struct pd_bolt_fill_summary *ret);
