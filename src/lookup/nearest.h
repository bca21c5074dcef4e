/*
 * Finds the nearest probes for addresses that have none of their own. block_map.c gives the rules.
 */
#pragma once
#include "binary/probe_tables.h"
#include "lookup/block_map.h"
#include "lookup/cache.h"

/** Threads may share it. It must always be used with the same binary and the same filter. */
struct pd_nearest_cache {
	/* private */
	struct pd_cache maps; /* the pd_block_map of each function, by its symbol */
	pthread_mutex_t lock; /* held while `references` is loaded */
	struct pd_references references;
	bool has_references;
};

void pd_nearest_cache_init(struct pd_nearest_cache *cache, size_t budget);
void pd_nearest_cache_deinit(struct pd_nearest_cache *cache);

/** One address to find the nearest probes for. The search replaces it by its answer. */
struct pd_nearest {
	uint64_t address; /* replaced by that of the probes, if there are any */
	uint32_t number;  /* for the caller's own use */
	uint8_t match;	  /* enum pd_match; it stays PD_MATCH_EXACT if there is no answer */
	bool needs_block; /* only an address with a block's probe can be the answer */
};

struct pd_nearest_list {
	struct pd_nearest *items;
	size_t count, capacity;
};

/**
 * Answers the questions, and changes their order. There is no answer outside the symbols, or in a
 * function without probes. It may replace what the tables have loaded. `filter` may be NULL.
 */
PD_MUST_USE struct pd_error *pd_nearest_find(struct pd_nearest_cache *cache,
					     struct pd_probe_tables *tables,
					     const struct pd_filter *filter, uint32_t jobs,
					     struct pd_nearest_list *questions);
