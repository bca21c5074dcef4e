/*
 * What the files of this folder share. DWARF is read in three stages, each only when a query needs
 * it:
 * 1. units.c lists the compilation units and their addresses.
 * 2. scopes.c finds one unit's functions and the inlined calls in them.
 * 3. frames.c reads the names, call positions and addresses of those of one function.
 */
#pragma once
#include <elfutils/libdw.h>

#include "base/u64map.h"
#include "object/dwarf/dwarf.h"
#include "object/elf/memory_elf.h"

/** A DW_TAG_subprogram with code, or a DW_TAG_inlined_subroutine in one. */
struct pd_scope {
	void *die; /* Dwarf_Die.addr; the rest of a Dwarf_Die is the same for the whole unit */
	uint32_t parent; /* PD_NONE for a subprogram */
	uint32_t next;	 /* the next scope of the same subprogram, or PD_NONE */
	uint32_t depth;	 /* 0 for a subprogram */

	/* Filled in when its subprogram is first needed. */
	const struct pd_dwarf_function *function;
	uint32_t call_file, call_line, call_column, discriminator;
};

/** A function with code of its own. The indices are into its unit's `scopes` and `ranges`. */
struct pd_subprogram {
	uint32_t first_scope, last_scope;
	uint32_t first_range, range_count;
	struct pd_intervals innermost; /* from an address to its innermost scope, once is_read */
	bool is_read;
};

struct pd_unit {
	Dwarf_Die die; /* once the scopes are read, that of the split unit if there is one */
	bool is_skeleton, has_scopes;
	uint64_t lines_offset;
	/*
	 * For a split unit, the skeleton's DW_AT_low_pc. libdw does not know that skeleton,
	 * so this is added to the unit's range lists here.
	 */
	uint64_t base;
	const char *directory;
	struct pd_line_table *lines; /* NULL until it is read */

	PD_VEC(struct pd_scope) scopes; /* in section order */
	PD_VEC(struct pd_subprogram) subprograms;
	struct pd_intervals ranges;	/* of the subprograms, in their order */
	struct pd_intervals by_address; /* from an address to its subprogram */
};

struct pd_dwarf {
	struct pd_elf *elf;
	const struct pd_reporter *reporter;
	struct pd_memory_elf image;
	Dwarf *handle;
	struct pd_split *split; /* NULL until a split unit is needed */
	uint32_t warnings;	/* of damage, including those that were not shown */
	bool missed_split_unit, out_of_memory;

	PD_VEC(struct pd_unit) units;
	struct pd_intervals by_address; /* from an address to its unit */

	const char *folder; /* in which the units were compiled, or NULL */
	struct pd_line_input line_input;
	struct pd_reporter line_reporter; /* leads back to pd_dwarf_report */
	PD_VEC(struct pd_line_table *) tables;
	struct pd_u64map table_by_offset;
	struct pd_line_table no_lines; /* empty, for the units that have none */

	PD_VEC(const struct pd_dwarf_function *) functions;
	struct pd_u64map function_by_die;
	struct pd_arena arena;
	PD_VEC(struct pd_frame) frames; /* holds the result of pd_dwarf_frames */
};

/** The contents of a debug section, or empty ones if the file lacks it. */
PD_MUST_USE struct pd_error *pd_dwarf_section(struct pd_elf *elf, const char *name,
					      struct pd_section *ret);
/**
 * Gives these sections of `elf` to libdw. The first two are the DIEs and their abbreviations, which
 * may be replaced by copies. `image` is to be deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_dwarf_begin(struct pd_dwarf *dwarf, const struct pd_elf *elf,
					    struct pd_section *sections, size_t count,
					    struct pd_memory_elf *image, Dwarf **ret);

/** The path of the .dwo file that a skeleton names, or NULL. */
const char *pd_dwo_name(Dwarf_Die *die);

/** libdw's last error, at an offset in a section or at `die`. */
PD_MUST_USE struct pd_error *pd_dwarf_error(const struct pd_elf *elf, const char *section,
					    uint64_t offset);
PD_MUST_USE struct pd_error *pd_dwarf_die_error(const struct pd_dwarf *dwarf, Dwarf_Die *die);

/** Appends the ranges of `die` that the linker kept, each with `value`. */
PD_MUST_USE struct pd_error *pd_dwarf_ranges(const struct pd_dwarf *dwarf,
					     const struct pd_unit *unit, Dwarf_Die *die,
					     uint32_t value, struct pd_intervals *ranges);

/** The unit, with its subprograms found and its scopes listed. */
struct pd_unit *pd_dwarf_scopes(struct pd_dwarf *dwarf, uint32_t index);
void pd_unit_drop_scopes(struct pd_unit *unit);
