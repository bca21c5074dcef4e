/*
 * Finds descriptors and symbols through the index. Each function appends what it finds to a list,
 * as keys, and returns false when memory runs out. Symbols are given by their ELF index.
 */
#pragma once
#include "probes/index/read.h"

struct pd_index_list {
	struct pd_keyed *items;
	size_t count, capacity;
};

/** The offsets of the function's descriptors. */
PD_MUST_USE bool pd_index_descriptors_of(struct pd_index *index, uint64_t guid,
					 struct pd_index_list *list);

/** Whether a descriptor or a symbol has the GUID. */
bool pd_index_names_function(struct pd_index *index, uint64_t guid);

/** The next two add nothing to a list that is longer than this, so such a list is incomplete. */
#define PD_MAX_LISTED_SYMBOLS 65536

/** Enough symbols near `address` for pd_symbol_at to give the same answer as it would with all. */
PD_MUST_USE bool pd_index_symbols_around(struct pd_index *index, uint64_t address,
					 struct pd_index_list *list);
/** The symbols of the name, each with those around it. */
PD_MUST_USE bool pd_index_symbols_named(struct pd_index *index, uint64_t guid,
					struct pd_index_list *list);

/** Sorts the list and leaves each key once. */
PD_MUST_USE bool pd_index_list_finish(struct pd_index_list *list);
