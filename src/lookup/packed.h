/* Keeps decoded records, so that questions which come one at a time need not decode them again. */
#pragma once
#include "lookup/cache.h"
#include "probes/records/probe_set.h"

/**
 * Gives the probes that pd_probe_set_select does, in the same order, though a node may be in the
 * set more than once. The cache must always be used with the same probes.
 */
PD_MUST_USE struct pd_error *pd_packed_select(struct pd_cache *cache, struct pd_probe_set *set,
					      const struct pd_probes *probes,
					      struct pd_selection selection);
