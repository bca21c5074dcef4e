/* The address index: which records can have probes at an address. spans.c gives the method. */
#pragma once
#include "probes/records/probe_set.h"

struct pd_record_list {
	struct pd_keyed *items; /* the key is a record's number */
	size_t count, capacity;
};

/** Fills in the spans, the list of unplaced records and the totals. Placement must be done. */
PD_MUST_USE struct pd_error *pd_spans_build(struct pd_probes *probes, uint32_t jobs);

/**
 * Sorts the spans and builds their search tree. It is for spans that came from the stored index.
 */
PD_MUST_USE struct pd_error *pd_spans_sort(struct pd_probes *probes);

/** Lists, once each and in section order, the records with a span in any of the ranges. */
PD_MUST_USE struct pd_error *pd_spans_find(const struct pd_probes *probes,
					   const struct pd_range *ranges, size_t count,
					   struct pd_record_list *ret);
