/*
 * Makes a copy of an ar archive in which some members are rewritten. All else stays as it is: the
 * other members, their order, names and dates, and the index of symbols but for its offsets.
 */
#pragma once
#include "object/elf/input.h"
#include "object/elf/writer/rewrite.h"

/** How far the bytes from `from` on have moved. */
struct pd_archive_shift {
	uint64_t from, to;
};

/** Zero-initialised, it changes nothing. */
struct pd_archive_rewrite {
	struct pd_rewrite whole; /* for pd_rewrite_emit, which needs the archive's descriptor */

	/* private */
	uint64_t read; /* how much of the input has been dealt with */
	PD_VEC(struct pd_archive_shift) shifts;
	struct pd_bytes old_index;
	uint8_t *new_index;
};

/** Replaces the member that pd_input_next has just given. `member` is laid out, and is copied. */
PD_MUST_USE struct pd_error *pd_archive_replace(struct pd_archive_rewrite *archive,
						const struct pd_input *input,
						const struct pd_rewrite *member);
/**
 * Finishes the new archive and updates its index. Call it once, after the last member has been
 * read.
 */
PD_MUST_USE struct pd_error *pd_archive_lay_out(struct pd_archive_rewrite *archive,
						const struct pd_input *input);
void pd_archive_rewrite_deinit(struct pd_archive_rewrite *archive);
