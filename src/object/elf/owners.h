/*
 * Which functions the code at a symbol belongs to. Fragments and clones are named after their
 * function, as f.cold.0, f.llvm.123 and f.resume are, and any alias of the symbol counts too.
 */
#pragma once
#include "object/elf/symbols.h"

struct pd_owners {
	/* private */
	const struct pd_symbols *symbols;
	uint64_t address;
	size_t next; /* in symbols->by_address */
	struct pd_bytes name;
	uint32_t cuts;
};

/** Goes through the names of the symbols that start at `address`, less 0, 1, 2... suffixes. */
struct pd_owners pd_owners_at(const struct pd_symbols *symbols, uint64_t address);
/** The GUID of the next name. False at the end. */
bool pd_owners_next(struct pd_owners *owners, uint64_t *ret);

/** Whether an owner of the symbol is the function `guid`, or an alias of it. True if in doubt. */
bool pd_symbol_belongs_to(const struct pd_symbols *symbols, const struct pd_symbol *symbol,
			  uint64_t guid);
