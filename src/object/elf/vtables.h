/* Which functions the C++ vtables of a linked 64-bit file hold, and where. */
#pragma once
#include "object/elf/reloc.h"

/**
 * Maps the address of each virtual function to its slot, which counts from 1, in the first vtable
 * that has it. `symbols` is the file that has the symbol table.
 */
PD_MUST_USE struct pd_error *pd_vtable_slots(const struct pd_elf *elf,
					     const struct pd_references *references,
					     const struct pd_elf *symbols, struct pd_u64map *ret);
