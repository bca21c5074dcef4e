/* The steps of pd_rewrite_lay_out, in their order. */
#pragma once
#include "object/elf/writer/state.h"

/** Gives the sections their new indices, and updates everything that refers to one. */
PD_MUST_USE struct pd_error *pd_rewrite_renumber(struct pd_rewrite *rewrite);

/**
 * Gives the sections their new offsets and lists the extents. `header` and `table` are the buffers
 * of the ELF header and the section table, which the caller fills in afterwards.
 */
PD_MUST_USE struct pd_error *pd_rewrite_place(struct pd_rewrite *rewrite, struct pd_bytes header,
					      struct pd_bytes table,
					      const struct pd_reporter *reporter,
					      uint64_t *table_offset);
