/*
 * The ELF writer: makes a copy of a file with some unallocated sections replaced, added or removed.
 * Nothing that is loaded may move or change, and padding and appended data must survive. libelf's
 * elf_update loses those and holds the whole file in memory, so it is not used.
 *
 * 1. pd_rewrite_set and pd_rewrite_remove record the changes.
 * 2. pd_rewrite_lay_out renumbers the sections (renumber.c), gives them offsets (layout.c), and
 *    describes the new file as a list of extents. Every refusal has happened by now.
 * 3. pd_rewrite_emit writes the extents.
 *
 * For example, growing .llvm_stats at the end of a file gives: the new ELF header from memory,
 * everything up to that section from the input, then the new contents and the section table from
 * memory. probedump-edit(1) states the rules that users can rely on.
 */
#pragma once
#include "base/atomic_file.h"
#include "object/elf/writer/state.h"

/** Starts a rewrite of `elf` without changes. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_rewrite_init(struct pd_elf *elf, struct pd_rewrite *ret);
void pd_rewrite_deinit(struct pd_rewrite *rewrite);

/**
 * Gives the first section called `name` these contents, adding it if there is none, and empties any
 * others of that name. The contents are borrowed until the file is written. Contents equal to the
 * old ones count as no change. Call it at most once for a name.
 */
PD_MUST_USE struct pd_error *pd_rewrite_set(struct pd_rewrite *rewrite, const char *name,
					    struct pd_parts contents);
/** Like pd_rewrite_set, but keeps a copy of `contents`. */
PD_MUST_USE struct pd_error *pd_rewrite_set_copy(struct pd_rewrite *rewrite, const char *name,
						 struct pd_bytes contents);
/** Removes every section called `name`, with its relocations and any group left empty. */
PD_MUST_USE struct pd_error *pd_rewrite_remove(struct pd_rewrite *rewrite, const char *name);

/**
 * Works out the layout of the new file. Call it once, after all changes. With `is_forced`, breaking
 * a signature, a payload or a CRC is only a warning.
 */
PD_MUST_USE struct pd_error *pd_rewrite_lay_out(struct pd_rewrite *rewrite, bool is_forced,
						const struct pd_reporter *reporter);
/**
 * Writes the new file. `fd` is the open input, or -1 if the input is only in memory. A failure is
 * kept in `file`, and reported when that is committed.
 */
void pd_rewrite_emit(const struct pd_rewrite *rewrite, int fd, struct pd_atomic_file *file,
		     const struct pd_reporter *reporter);
