/* Edits of .llvm_stats: how they are typed, and what they do. */
#pragma once
#include "base/lines.h"
#include "base/sink.h"
#include "stats/stats.h"

enum pd_stat_action {
	PD_STAT_SET,
	PD_STAT_SET_SHARE, /* one module's row of a listing: the rows of a key add up */
	PD_STAT_ADD,
	PD_STAT_REMOVE,
};

struct pd_stat_edit {
	enum pd_stat_action action;
	struct pd_bytes key;
	uint64_t value;
	const char *path; /* of the file that it was read from, or NULL */
	uint64_t line;
};

/** Zero-initialised is empty. They apply in order; merging comes last. */
struct pd_stat_edits {
	PD_VEC(struct pd_stat_edit) list;
	bool merge;
	struct pd_arena keys; /* private */
};

void pd_stat_edits_deinit(struct pd_stat_edits *edits);

/** Reads KEY=N into ret->key, which borrows `text`, and ret->value. Returns NULL, or why not. */
const char *pd_stat_edit_parse(struct pd_bytes text, struct pd_stat_edit *ret);
/** Copies the key. */
PD_MUST_USE struct pd_error *pd_stat_edits_add(struct pd_stat_edits *edits,
					       struct pd_stat_edit edit);
/** Adds a file's lines: KEY=N, or rows of --stats --format=tsv. */
PD_MUST_USE struct pd_error *pd_stat_edits_read(struct pd_stat_edits *edits,
						struct pd_lines *lines);

struct pd_stat_change {
	struct pd_bytes key;
	pd_u128 before, after;
	bool existed, exists;
};

struct pd_edited_stats {
	bool differs;
	struct pd_sink section;		       /* if it differs */
	PD_VEC(struct pd_stat_change) changes; /* of the keys that edits name; they borrow these */
	size_t pairs_before, pairs_after;
};

/** `stats` is NULL for a file without any. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_edit_stats(const struct pd_stat_edits *edits,
					   const struct pd_stats *stats, const char *path,
					   const struct pd_reporter *reporter,
					   struct pd_edited_stats *ret);
void pd_edited_stats_deinit(struct pd_edited_stats *edited);
