/* What the files of the ELF writer share. */
#pragma once
#include "object/elf/rewrite_state.h"

/** Gives the sections their new indices, and mends all that refers to one. */
PD_MUST_USE struct pd_error *pd_rewrite_renumber(struct pd_rewrite *rewrite);

/** Gives the sections their new offsets and lists the extents, `header` and `table` among them. */
PD_MUST_USE struct pd_error *pd_rewrite_place(struct pd_rewrite *rewrite, struct pd_bytes header,
					      struct pd_bytes table,
					      const struct pd_reporter *reporter,
					      uint64_t *table_offset);
