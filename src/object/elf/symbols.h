/*
 * The symbols of code, found by name or by address: functions, and the untyped symbols of the
 * fragments of split functions. Symbols that share an address are called aliases.
 */
#pragma once
#include "base/u64map.h"
#include "object/elf/symtab.h"
#include "object/names/suffixes.h"

struct pd_symbol {
	uint64_t address, size;
	struct pd_bytes name; /* without a version: cut at '@' */
	uint64_t guid;	      /* of name */
	uint32_t entry;	      /* its number in the table */
	uint32_t section;
	uint32_t same_name; /* the next symbol with this GUID, or PD_NONE */
	/* For a symbol of size 0 that is inside no other, the distance to the next symbol. */
	uint32_t implied_size;
	uint8_t type, binding, visibility;
	bool has_version;
};

struct pd_symbols {
	const struct pd_elf *elf;	    /* whose table this is: the binary or its debug file */
	PD_VEC(struct pd_symbol) list;	    /* in table order */
	PD_VEC(struct pd_keyed) by_address; /* indices into list */
	bool is_stripped;		    /* there is no .symtab: at best .dynsym */
	size_t versioned;		    /* how many have a version */
	size_t fragments;		    /* how many are STT_NOTYPE */

	/* private */
	/* From a name's GUID to the first symbol that has it. */
	struct pd_u64map by_guid;
	/* From the address of a symbol of size 0 to the function that it lies in. */
	struct pd_u64map around_label;
	/* The set of the addresses of ifunc symbols, which are not in the list. */
	struct pd_u64map resolvers;
};

PD_MUST_USE struct pd_error *pd_symbols_load(const struct pd_elf *elf, struct pd_symbols **ret);
/** Loads only some entries of the table. The keys of `entries` are their numbers, ascending. */
PD_MUST_USE struct pd_error *pd_symbols_load_some(const struct pd_elf *elf,
						  const struct pd_keyed *entries, size_t count,
						  struct pd_symbols **ret);
void pd_symbols_destroy(struct pd_symbols *symbols);
PD_DEFINE_AUTO(pd_symbols)

/** The symbol at `index` of the list, or NULL for PD_NONE. */
static inline const struct pd_symbol *pd_symbol_number(const struct pd_symbols *symbols,
						       uint32_t index)
{
	return index == PD_NONE ? NULL : &symbols->list.items[index];
}

/** The index in the list of the symbol table's entry number `entry`, or PD_NONE. */
uint32_t pd_symbol_of_entry(const struct pd_symbols *symbols, uint32_t entry);

/** An entry's name without its version: "f" for f@@V1. */
static inline struct pd_bytes pd_symbol_name(const struct pd_elf_symbol *entry)
{
	return (struct pd_bytes){ (const uint8_t *)entry->name,
				  (size_t)(strchrnul(entry->name, '@') - entry->name) };
}

/** How many bytes the symbol covers. Hand-written assembly may leave the size out. */
static inline uint64_t pd_symbol_extent(const struct pd_symbol *symbol)
{
	return symbol->size ? symbol->size : symbol->implied_size;
}

/** The first symbol whose name has this GUID, or NULL. */
static inline const struct pd_symbol *pd_symbol_named(const struct pd_symbols *symbols,
						      uint64_t guid)
{
	return pd_symbol_number(symbols, pd_u64map_get(&symbols->by_guid, guid));
}

/** Loops over the symbols whose name has this GUID, in table order. */
#define pd_symbols_each(symbol, symbols, guid)                                        \
	for (const struct pd_symbol *symbol = pd_symbol_named(symbols, guid); symbol; \
	     symbol = pd_symbol_number(symbols, symbol->same_name))

/** A symbol whose extent holds `address`, or NULL. Of aliases, the first in the table. */
const struct pd_symbol *pd_symbol_at(const struct pd_symbols *symbols, uint64_t address);

/**
 * Steps through the symbols that start at `address`, and returns NULL after the last. Begin with
 * *position = pd_vec_count_below(&symbols->by_address, address).
 */
static inline const struct pd_symbol *pd_next_alias(const struct pd_symbols *symbols,
						    uint64_t address, size_t *position)
{
	if (*position == symbols->by_address.count ||
	    symbols->by_address.items[*position].key != address)
		return NULL;
	return &symbols->list.items[symbols->by_address.items[(*position)++].index];
}

/** Whether the code at `address` is one that the loader calls, to choose an ifunc's function. */
bool pd_is_ifunc_resolver(const struct pd_symbols *symbols, uint64_t address);

/**
 * Iterates over the source functions that the code at an address may be from. Any pass can invent a
 * suffix, so these are all the names of the symbols there, each with 0, 1, 2... suffixes removed:
 * f.llvm.7 gives f.llvm.7, f.llvm and f. All members are private.
 */
struct pd_candidates {
	const struct pd_symbols *symbols;
	uint64_t address;
	size_t next;	      /* the position for pd_next_alias */
	struct pd_bytes name; /* the last name that was given */
	uint32_t dropped;     /* how many suffixes it has lost */
};

static inline struct pd_candidates pd_candidates_at(const struct pd_symbols *symbols,
						    uint64_t address)
{
	return (struct pd_candidates){ symbols, address,
				       .next = pd_vec_count_below(&symbols->by_address, address) };
}

/** Gives the GUID of the next name. False at the end. */
bool pd_candidates_next(struct pd_candidates *candidates, uint64_t *ret);

/**
 * Whether the symbol's code may be from the function `guid`: one of its candidates is that function
 * or an alias of it. Also true if there are too many aliases to compare.
 */
bool pd_symbol_belongs_to(const struct pd_symbols *symbols, const struct pd_symbol *symbol,
			  uint64_t guid);
