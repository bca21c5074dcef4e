/*
 * Plans an edit: from a binary and the changes asked for, to the layout of the new file. Nothing is
 * written here, so every refusal comes before the file is touched.
 */
#pragma once
#include "binary/binary.h"
#include "edit/relocate.h"
#include "edit/stat_edits.h"
#include "edit/transfer.h"
#include "object/elf/writer/rewrite.h"

/** The changes that the user asked for. The pointers are borrowed. */
struct pd_edits {
	const struct pd_stat_edits *stats; /* or NULL */
	const struct pd_address_map *map;  /* or NULL */
	struct pd_binary *original;	   /* to take the probes from, or NULL; not with `map` */
	enum pd_unmapped unmapped;
	bool pin, repair, drop_deleted;
	bool add_index, remove_index;
	bool force;	    /* write even if that breaks a signature, a payload or a CRC */
	bool remove_probes; /* not with any other edit of probes */
};

/** The new file, and what to report about it. Do not copy or move it: it points into itself. */
struct pd_edit_plan {
	struct pd_rewrite rewrite;
	const struct pd_edits *edits;

	struct pd_edited_stats stats;
	/* The file had no stats, or none of clang's, and gets those of edits->original. */
	bool restores_stats;

	struct pd_binary *source;    /* where the probes came from; NULL if they are not edited */
	struct pd_transfer transfer; /* with edits->original */
	struct pd_relocation relocation; /* with `source` */
	struct pd_relocated relocated;

	uint64_t removed_sections, removed_bytes;
	struct pd_sink index; /* empty unless one is written */
	bool removes_index;

	/* private */
	struct pd_binary *binary;
	struct pd_elf *result; /* the file as it will be, if it is to have an index */
	bool changes_probes;
};

/**
 * Plans the edits of one ELF file. `elf` is opened again with `options`, and its image is borrowed.
 * `ret` may be deinitialised even after a failure. Warnings go to options->reporter.
 */
PD_MUST_USE struct pd_error *pd_plan_edits(const struct pd_elf *elf,
					   const struct pd_binary_options *options,
					   const struct pd_edits *edits, struct pd_edit_plan *ret);
void pd_edit_plan_deinit(struct pd_edit_plan *plan);

/** How a binary whose sections are about to be edited or copied must be opened. */
struct pd_binary_options pd_editing_options(const struct pd_binary_options *options);
