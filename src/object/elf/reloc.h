/* Relocations: applied to an object's unallocated sections, and listed for its code. */
#pragma once
#include "object/elf/file.h"

/**
 * Applies `relocations` to `bytes`, a writable alias of target->data. An unknown type is an error.
 */
PD_MUST_USE struct pd_error *pd_elf_relocate(struct pd_elf *elf,
					     const struct pd_elf_section *relocations,
					     const struct pd_section *target, uint8_t *bytes);

/** A place that the linker or the loader is to fill in with a symbol's address. */
struct pd_reference {
	uint64_t place;
	const char *name; /* of the symbol or, for a section symbol, of its section */
	uint64_t address; /* of the symbol, if it is defined */
	int64_t addend;	  /* 0 for REL, which keeps it at the place */
	bool is_defined;
	bool is_ifunc;	     /* it refers to a resolver of this file, whose result is filled in */
	const char *version; /* that an undefined dynamic symbol must have, or NULL */
};

struct pd_references {
	struct pd_reference *items;
	size_t count, capacity;
};

/**
 * Lists, sorted by place, the relocations of an object's code or the dynamic relocations of a
 * linked file. Damaged entries are skipped.
 */
PD_MUST_USE struct pd_error *pd_elf_references(struct pd_elf *elf, struct pd_references *ret);

/** The pointer at `place` once a linked file is loaded at 0. The file has `stored` there. */
static inline uint64_t pd_loaded_pointer(const struct pd_references *references, uint64_t place,
					 uint64_t stored)
{
	const size_t at = pd_vec_count_below(references, place);
	if (at == references->count || references->items[at].place != place)
		return stored;
	const uint64_t pointer =
		references->items[at].address + (uint64_t)references->items[at].addend;
	return pointer ? pointer : stored;
}
