/* The new file while the ELF writer works on it: its sections, and then its extents. */
#pragma once
#include "base/arena.h"
#include "object/elf/file.h"

enum pd_section_edit {
	PD_KEPT,
	PD_REPLACED,
	PD_REMOVED
};

/** The contents of a section, as parts that are to be joined. */
struct pd_parts {
	const struct pd_bytes *items;
	size_t count;
};

struct pd_new_section {
	GElf_Shdr header;
	struct pd_parts contents; /* if replaced */
	uint32_t index;		  /* in the new table, or PD_NONE */
	uint8_t edit;		  /* enum pd_section_edit */
};

/** A run of bytes of the output, and where they come from. */
struct pd_extent {
	enum {
		PD_FROM_INPUT,
		PD_FROM_MEMORY,
		PD_ZEROS
	} source;
	uint64_t size;
	uint64_t offset;     /* PD_FROM_INPUT */
	const uint8_t *data; /* PD_FROM_MEMORY */
};

struct pd_rewrite {
	struct pd_elf *elf;			/* borrowed */
	PD_VEC(struct pd_new_section) sections; /* by old index, then the added ones */
	/* Whether any section is changed, and whether any is removed. */
	bool changes, removes;

	/* Set by pd_rewrite_lay_out. */
	PD_VEC(struct pd_extent) extents;
	uint64_t size;
	/* What follows the input's last section and table, unless that is only zeros. */
	struct {
		size_t size;
		bool has_moved;
	} appended;

	struct pd_arena arena; /* private */
};

/* The rest is only for the files of this folder. */

/** Whether the file has only zeros from `offset` up to `end`. */
bool pd_is_zero_range(const struct pd_elf *elf, uint64_t offset, uint64_t end);

/** Replaces section `index` with `contents`, which are borrowed. */
void pd_rewrite_replace_with(struct pd_rewrite *rewrite, size_t index, struct pd_parts contents);

/** Makes *ret a single part of `size` bytes, and returns them to be filled. NULL without memory. */
uint8_t *pd_rewrite_allocate(struct pd_rewrite *rewrite, size_t size, struct pd_parts *ret);

/** Replaces section `index` with `size` bytes for the caller to fill. NULL when memory runs out. */
uint8_t *pd_rewrite_replace(struct pd_rewrite *rewrite, size_t index, size_t size);

/** Gives the sections their new indices, and updates everything that refers to one. */
PD_MUST_USE struct pd_error *pd_rewrite_renumber(struct pd_rewrite *rewrite);

/**
 * Gives the sections their new offsets and lists the extents. `header` and `table` are the buffers
 * of the ELF header and the section table, which the caller fills in afterwards.
 */
PD_MUST_USE struct pd_error *pd_rewrite_place(struct pd_rewrite *rewrite, struct pd_bytes header,
					      struct pd_bytes table, uint64_t *table_offset);
