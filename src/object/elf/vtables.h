/* Which functions the C++ vtables of a linked 64-bit file hold, and where. */
#pragma once
#include "object/elf/reloc.h"

/** Both map the address of each virtual function, and go by the first vtable that has it. */
struct pd_vtables {
	struct pd_u64map slots;	  /* to its slot, which counts from 1 */
	struct pd_u64map symbols; /* to the index of the vtable's symbol */
};

void pd_vtables_deinit(struct pd_vtables *vtables);

/** `symbols` is the file that has the symbol table. `ret` starts zeroed. */
PD_MUST_USE struct pd_error *pd_vtables_read(const struct pd_elf *elf,
					     const struct pd_references *references,
					     const struct pd_elf *symbols, struct pd_vtables *ret);
