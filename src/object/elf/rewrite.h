/*
 * The one ELF writer. Say what changes, lay the new file out as a list of extents, then emit them.
 * Nothing that is loaded moves or changes; probedump(1) states the rules under HOW A FILE IS
 * WRITTEN. Not elf_update, which loses padding and trailing data and holds the file in memory.
 */
#pragma once
#include "base/atomic_file.h"
#include "object/elf/rewrite_state.h"

/** `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_rewrite_init(struct pd_elf *elf, struct pd_rewrite *ret);
void pd_rewrite_deinit(struct pd_rewrite *rewrite);

/**
 * Afterwards the sections called `name` hold `contents`, which are borrowed until the end: the
 * first has it all, and is added if need be. Equal contents are no change. Once for each name.
 */
PD_MUST_USE struct pd_error *pd_rewrite_set(struct pd_rewrite *rewrite, const char *name,
					    struct pd_parts contents);
/** The same with a copy of `contents`. */
PD_MUST_USE struct pd_error *pd_rewrite_set_copy(struct pd_rewrite *rewrite, const char *name,
						 struct pd_bytes contents);
/** Removes every section called `name`, with its relocations and any group left empty. */
PD_MUST_USE struct pd_error *pd_rewrite_remove(struct pd_rewrite *rewrite, const char *name);

/** Once, after the changes. Warns of what the new file would defeat. */
PD_MUST_USE struct pd_error *pd_rewrite_lay_out(struct pd_rewrite *rewrite,
						const struct pd_reporter *reporter);
/** `fd` is the input, or -1 if that is only in memory. A failure is left in `file`, for its commit
 * to report. */
void pd_rewrite_emit(const struct pd_rewrite *rewrite, int fd, struct pd_atomic_file *file,
		     const struct pd_reporter *reporter);
