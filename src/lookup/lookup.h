/* The one look-up: from queries to their probes, a batch at a time. It prints nothing. */
#pragma once
#include "lookup/nearest.h"
#include "lookup/packed.h"
#include "lookup/query.h"

/**
 * After this many look-ups through an index it pays to load all probes: only then are decoded
 * probes kept, and can threads work side by side. The library counts addresses, and the command
 * counts the batches that it reads from standard input.
 */
#define PD_MAX_INDEXED_LOOKUPS 16384

/** What the look-ups in one binary, with one filter, keep for later ones. Threads may share it. */
struct pd_lookup_cache {
	struct pd_cache packed_records;
	struct pd_nearest_cache nearest;
};

void pd_lookup_cache_init(struct pd_lookup_cache *cache);
/** Frees what is kept. It accepts a zero-initialised cache. */
void pd_lookup_cache_deinit(struct pd_lookup_cache *cache);

/** The probes of a query or, if it is very wide, of the next part of it. Maybe none. */
struct pd_query_result {
	struct pd_query *query;
	struct pd_slice rows; /* of the look-up's set */
	enum pd_match match;
};

/** Set the first six members and leave the rest zeroed. One thread uses it at a time. */
struct pd_lookup {
	struct pd_probe_tables *tables;
	struct pd_lookup_cache *cache;
	struct pd_queries *queries;
	const struct pd_filter *filter; /* or NULL */
	uint32_t jobs;
	bool needs_symbols; /* the caller will read the answers' symbols from the tables */

	/* The current batch, in the order of the queries. */
	PD_VEC(struct pd_query_result) results;
	struct pd_probe_set set;

	/* private */
	size_t next_query;
	bool is_within_query;	  /* the last batch ended in the middle of a wide query */
	struct pd_ranges windows; /* from pd_probe_windows, once a wide query needs them */
	struct pd_ranges ranges;  /* the addresses of each result */
	size_t next_window;
};

/**
 * Replaces the batch with the next one, and sets `is_answered` in the queries that have probes.
 * After the last batch, `results` is empty.
 */
PD_MUST_USE struct pd_error *pd_lookup_next(struct pd_lookup *lookup);
void pd_lookup_deinit(struct pd_lookup *lookup);
