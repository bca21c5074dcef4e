/* The entries of a symbol table, with extended section indices and objects' addresses applied. */
#pragma once
#include "object/elf/file.h"

struct pd_elf_symtab {
	const struct pd_elf *elf;
	const struct pd_elf_section *section; /* NULL: the file has no symbol table */
	size_t count;
	struct pd_bytes names;

	/* private */
	Elf_Data *entries, *extended_indices;
};

struct pd_elf_symbol {
	const char *name; /* "" if its offset is bad */
	uint64_t address, size;
	const struct pd_elf_section *section; /* NULL if undefined, absolute or common */
	uint8_t type, binding, visibility;
};

/** .symtab, or .dynsym if there is none. The result borrows `elf` and needs no freeing. */
PD_MUST_USE struct pd_error *pd_elf_symtab(const struct pd_elf *elf, struct pd_elf_symtab *ret);
/** Like pd_elf_symtab, for the given section. NULL gives an empty table. */
PD_MUST_USE struct pd_error *pd_elf_symtab_in(const struct pd_elf *elf,
					      const struct pd_elf_section *section,
					      struct pd_elf_symtab *ret);

/** Reads one entry of the table. False if there is no such entry. */
bool pd_elf_symbol(const struct pd_elf_symtab *table, size_t index, struct pd_elf_symbol *ret);

/** Whether the symbol table has a local function. It has none after strip, or strip -x. */
bool pd_elf_has_local_function(const struct pd_elf *elf);

/** Whether the symbol table has a symbol of that name, of any type. */
bool pd_elf_defines(const struct pd_elf *elf, const char *name);
