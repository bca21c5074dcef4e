/* The entries of a relocation section, in any of its three encodings: REL, RELA and CREL. */
#pragma once
#include "object/elf/file.h"

/** It must not move once it is opened, and needs no freeing. */
struct pd_reloc_entries {
	bool has_addends; /* otherwise each addend is in the field that is relocated */

	/* private */
	Elf_Data *table; /* of REL and RELA */
	uint64_t next, count;
	struct pd_section stored; /* the rest is for CREL */
	struct pd_cursor cur;
	uint32_t shift;
	uint64_t offset, addend;
	uint32_t symbol, type;
};

PD_MUST_USE struct pd_error *pd_reloc_entries_open(const struct pd_elf *elf,
						   const struct pd_elf_section *section,
						   struct pd_reloc_entries *ret);
/**
 * Reads the next entry. False after the last, and on damage, which pd_reloc_entries_error then
 * gives.
 */
bool pd_reloc_entries_next(struct pd_reloc_entries *entries, GElf_Rela *ret);
PD_MUST_USE struct pd_error *pd_reloc_entries_error(const struct pd_reloc_entries *entries);
