/* What the files of the ELF writer share. */
#pragma once
#include "elf/rewrite.h"

/** Replaces section `index` with `size` bytes for the caller to fill. NULL when memory runs out. */
uint8_t *pd_rewrite_replace(struct pd_rewrite *rewrite, size_t index, size_t size);

/** Gives the sections their new indices, and mends all that refers to one. */
PD_MUST_USE struct pd_error *pd_rewrite_renumber(struct pd_rewrite *rewrite);

/** Gives the sections their new offsets and lists the extents, `header` and `table` among them. */
PD_MUST_USE struct pd_error *pd_rewrite_place(struct pd_rewrite *rewrite, struct pd_bytes header,
					      struct pd_bytes table,
					      const struct pd_reporter *reporter,
					      uint64_t *table_offset);

/** Whether the file's code has been left out, as by --only-keep-debug. */
bool pd_elf_is_debug_only(const struct pd_elf *elf);
