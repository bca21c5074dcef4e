/*
 * BOLT's names for functions. "f" is the global f. "f/2" is the second local symbol f by address,
 * where variables count too, and "f/a.c/2" is the second of those in a.c.
 */
#pragma once
#include "object/elf/symbols.h"
#include "object/elf/symtab.h"

/** Zero-initialised is empty. */
struct pd_bolt_names {
	/* private */
	const struct pd_symbols *symbols;
	PD_VEC(struct pd_bolt_local) locals; /* by the hash of a name, then by address */
};

PD_MUST_USE struct pd_error *pd_bolt_names_load(const struct pd_symbols *symbols,
						struct pd_bolt_names *ret);
void pd_bolt_names_deinit(struct pd_bolt_names *names);

/** The symbol of the function that BOLT calls by this name, or NULL if the binary has none. */
const struct pd_symbol *pd_bolt_names_find(const struct pd_bolt_names *names, struct pd_bytes name);
