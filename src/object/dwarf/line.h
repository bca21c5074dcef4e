/*
 * One table of .debug_line, DWARF 2 to 5. libdw cannot be used for this: it keeps 24 bits of a
 * discriminator and rejects a table with a longer one, and those that encode probes are all longer.
 */
#pragma once
#include "base/arena.h"
#include "base/cursor.h"
#include "object/dwarf/intervals.h"

struct pd_elf;

/** The source position of the code from this row's address up to the next row's. */
struct pd_line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line; /* 0: the code has no location */
	uint32_t column, discriminator;
};

/**
 * A contiguous run of code: rows `first` to `last`, ascending. The last only marks where it ends.
 */
struct pd_line_sequence {
	uint32_t first, last;
};

struct pd_line_file {
	const char *name; /* NULL: not stated in a form that is read */
	uint64_t directory;
	struct pd_bytes path; /* joined when first asked for */
};

struct pd_line_files {
	struct pd_line_file *items;
	size_t count, capacity;
};

struct pd_line_input {
	struct pd_section lines;
	struct pd_bytes strings, line_strings; /* each empty or ending in a NUL */
	/*
	 * Whether a sequence that starts at `address` is real code. Linkers leave the rows of
	 * discarded code behind, at made-up addresses. If this is NULL, all sequences are kept.
	 */
	bool (*is_live)(const struct pd_elf *elf, uint64_t address);
	const struct pd_elf *elf;
	const struct pd_reporter *reporter; /* told when a path cannot be allocated; may be NULL */
};

/** Zero-initialised is empty. It borrows the input's bytes. */
struct pd_line_table {
	PD_VEC(struct pd_line_row) rows;
	PD_VEC(struct pd_line_sequence) sequences; /* the live ones, in section order */
	const char *folder; /* for pd_frame.folder; set by the table's owner */

	/* private */
	struct pd_intervals by_address;
	struct pd_line_files directories, files;
	const char *unit_directory;
	const struct pd_reporter *reporter;
	struct pd_arena paths;
};

/**
 * Reads one line table. `unit_directory` is DW_AT_comp_dir, borrowed, or NULL. After a failure the
 * table is empty.
 */
PD_MUST_USE struct pd_error *pd_line_table_read(const struct pd_line_input *input, uint64_t offset,
						const char *unit_directory,
						struct pd_line_table *ret);
void pd_line_table_deinit(struct pd_line_table *table);

/** The row that covers `address`, or NULL. It is never the last of its sequence. */
const struct pd_line_row *pd_line_table_find(const struct pd_line_table *table, uint64_t address);

/**
 * The full path of file number `file`, valid as long as the table. Empty if there is no such file.
 */
struct pd_bytes pd_line_table_path(struct pd_line_table *table, uint64_t file);
