/* DWARF that is opened when first needed, because most runs need none. */
#pragma once
#include "object/dwarf/dwarf.h"

struct pd_lazy_dwarf {
	/*
	 * Gives the file that has .debug_info, or NULL. That may mean fetching it, so this too is
	 * called only on first use.
	 */
	struct pd_elf *(*find)(void *context);
	void *context;
	const struct pd_reporter *reporter;
	struct pd_dwarf *opened;
};

PD_MUST_USE static inline struct pd_error *pd_lazy_dwarf_get(struct pd_lazy_dwarf *lazy,
							     struct pd_dwarf **ret)
{
	if (!lazy->opened)
		PD_TRY(pd_dwarf_open(lazy->find(lazy->context), lazy->reporter, &lazy->opened));
	*ret = lazy->opened;
	return NULL;
}
