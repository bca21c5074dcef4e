/*
 * Some of a file's records, found through its index and held as a pd_probes with only those. They
 * are numbered anew, in section order. If the index fails meanwhile, the result is of no use.
 */
#pragma once
#include "probes/index/read.h"

struct pd_record_excerpt {
	struct pd_probes *probes; /* its `symbols` are for the caller to set */
	uint32_t *symbol_entries; /* for each record: that of its symbol, or PD_NONE */
};

/** Those that may have probes in the ranges. Their counts are upper bounds, and they have no
 * others. */
PD_MUST_USE struct pd_error *pd_index_records_in(struct pd_index *index,
						 const struct pd_range *ranges, size_t count,
						 struct pd_record_excerpt *ret);
/** Those that may pass the filter. ret->probes stays NULL if a function is in too many to list. */
PD_MUST_USE struct pd_error *pd_index_records_of(struct pd_index *index,
						 const struct pd_filter *filter,
						 struct pd_record_excerpt *ret);
void pd_record_excerpt_deinit(struct pd_record_excerpt *excerpt);
