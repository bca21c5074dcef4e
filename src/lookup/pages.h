/* Keeps decoded probes, so that look-ups of one address at a time need not decode them again. */
#pragma once
#include <stdatomic.h>

#include "lookup/cache.h"
#include "probes/records/probe_set.h"

/** Threads may share it. It must always be used with the same probes and the same filter. */
struct pd_pages {
	/* private */
	struct pd_cache cache;
	atomic_size_t decoded; /* how many pages have been decoded */
};

void pd_pages_init(struct pd_pages *pages, size_t budget);
void pd_pages_deinit(struct pd_pages *pages);

/**
 * Gives the probes that pd_probe_set_select does, in the same order. A node may be in the set once
 * for each address.
 */
PD_MUST_USE struct pd_error *pd_pages_select(struct pd_pages *pages, struct pd_probe_set *set,
					     const struct pd_probes *probes,
					     struct pd_selection selection);
