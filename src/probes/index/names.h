/*
 * Finds, through the index, the descriptors and symbols that an answer needs. Each appends to a
 * list, as its keys, and gives false when memory runs out.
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

/* Entries of the symbol table. */

/** Enough of them for pd_symbol_at to answer as it would with all. */
PD_MUST_USE bool pd_index_symbols_around(struct pd_index *index, uint64_t address,
					 struct pd_index_list *list);
/** Those of the name, each with the ones around it. */
PD_MUST_USE bool pd_index_symbols_named(struct pd_index *index, uint64_t guid,
					struct pd_index_list *list);

/** Sorts the list and leaves each key once. */
PD_MUST_USE bool pd_index_list_finish(struct pd_index_list *list);
