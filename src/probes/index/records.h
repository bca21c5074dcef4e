/*
 * Loads some of a file's records through its index, as a pd_probes that has only those. They are
 * numbered anew, in section order. The caller must check index->failure before using the result.
 */
#pragma once
#include "probes/index/read.h"

struct pd_record_excerpt {
	struct pd_probes *probes; /* its `symbols` are for the caller to set */
	uint32_t *symbol_entries; /* for each record, its symbol's ELF index, or PD_NONE */
};

/**
 * Loads the records that may have probes in the ranges. For speed most are not scanned: they have
 * only their offset, size, GUID and key, and upper bounds for the counts of probes and nodes.
 */
PD_MUST_USE struct pd_error *pd_index_records_in(struct pd_index *index,
						 const struct pd_range *ranges, size_t count,
						 struct pd_record_excerpt *ret);
/**
 * Loads and scans the records that may pass the filter. ret->probes stays NULL if one of the
 * functions is in too many records for the index to list.
 */
PD_MUST_USE struct pd_error *pd_index_records_of(struct pd_index *index,
						 const struct pd_filter *filter,
						 struct pd_record_excerpt *ret);
void pd_record_excerpt_deinit(struct pd_record_excerpt *excerpt);
