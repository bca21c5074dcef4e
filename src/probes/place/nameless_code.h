/* Code that no symbol stands for, such as that of a weak function that another one replaced. */
#pragma once
#include "object/dwarf/lazy.h"
/* Placement does no more work than this. Past it, a record stays a guess or unresolved. */
#define PD_FREE_NAMESAKE_WORK \
	(256ull << 20)		    /* bytes decoded and pairs tested, plus the file's size */
#define PD_MAX_CODE_GAPS 1024	    /* more are data or stripped code, not overridden functions */
#define PD_MAX_PADDED_SYMBOLS 65536 /* in a file whose padding between functions is read */
#define PD_MAX_CHAIN_SYMBOLS 32	    /* of one name, that a chained record is tried on */
#define PD_MAX_BORDER_RECORDS 64    /* that are examined where a chain may end */
#define PD_MAX_DEAD_BODIES 64 /* functions of one name in DWARF; with more, one counts as live */
#define PD_MAX_DEAD_COMPARISONS (1u << 20) /* of records without a symbol with unprobed code */

#include "probes/records/probe_set.h"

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
