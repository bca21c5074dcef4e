/* Code that no symbol stands for, such as that of a weak function that another one replaced. */
#pragma once
#include "object/dwarf/lazy.h"
#include "probes/records/probe_set.h"

#define PD_FUNCTION_ALIGNMENT 16

/**
 * Lists the gaps between symbols that hold more than padding. `code` is the file that has the
 * instructions. If `is_probed`, which has an entry for each symbol, is not NULL, only the gaps next
 * to a symbol with a nonzero entry are listed.
 */
PD_MUST_USE struct pd_error *pd_gaps_find(const struct pd_elf *code,
					  const struct pd_symbols *symbols,
					  const uint8_t *is_probed, struct pd_ranges *ret);

/** The code of a function, as DWARF describes it. */
struct pd_body {
	uint64_t guid, address, size;
};

struct pd_bodies {
	struct pd_body *items;
	size_t count, capacity;
};

/**
 * Lists the bodies that start in `ranges`, which must ascend, and sorts them by GUID. It reads only
 * the DWARF units that cover the ranges.
 */
PD_MUST_USE struct pd_error *pd_bodies_find(struct pd_lazy_dwarf *dwarf,
					    const struct pd_ranges *ranges, struct pd_bodies *ret);

/** Whether it names a function such as __clang_call_terminate, which has no DWARF even with -g. */
bool pd_is_compiler_helper(struct pd_bytes name);
