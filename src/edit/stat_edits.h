/* Edits of .llvm_stats: how they are typed, and what they do. */
#pragma once
#include "base/lines.h"
#include "base/sink.h"
#include "stats/stats.h"

enum pd_stat_action {
	PD_STAT_SET,
	/* Sets one module's part of the value. Such rows of a key, from one file, add up. */
	PD_STAT_SET_SHARE,
	/* Sets the sum over several files, which settles what the rows of those files said. */
	PD_STAT_SET_TOTAL,
	PD_STAT_ADD,
	PD_STAT_REMOVE,
	PD_STAT_SET_LABEL,
};

struct pd_stat_edit {
	enum pd_stat_action action;
	struct pd_bytes key;
	uint64_t value;
	const char *path; /* of the file that it was read from, or NULL */
	uint64_t line;
	struct pd_bytes label; /* with PD_STAT_SET_LABEL */
};

/** The edits, which apply in order, and then `merge`. Zero-initialised is empty. */
struct pd_stat_edits {
	PD_VEC(struct pd_stat_edit) list;
	bool merge;	      /* leave one pair for each key, with its sum */
	struct pd_arena keys; /* private */
};

void pd_stat_edits_deinit(struct pd_stat_edits *edits);

/** Reads KEY=N into ret->key, which borrows `text`, and ret->value. Returns NULL, or why not. */
const char *pd_stat_edit_parse(struct pd_bytes text, struct pd_stat_edit *ret);
/** The same for KEY=TEXT, and ret->label. */
const char *pd_label_edit_parse(struct pd_bytes text, struct pd_stat_edit *ret);
/** Returns NULL, or why the edit's key or label cannot be stored. */
const char *pd_stat_edit_check(const struct pd_stat_edit *edit);
/** Appends an edit. It copies the key and the label. */
PD_MUST_USE struct pd_error *pd_stat_edits_add(struct pd_stat_edits *edits,
					       struct pd_stat_edit edit);
/** Adds a file's lines: KEY=N, or rows of --stats --format=tsv. */
PD_MUST_USE struct pd_error *pd_stat_edits_read(struct pd_stat_edits *edits,
						struct pd_lines *lines);

/** Whether the edits merge the modules, or name a key that clang writes. */
bool pd_stat_edits_touch_clangs(const struct pd_stat_edits *edits);

/** Encodes both, but of `base` only the keys and labels that `own` lacks. */
PD_MUST_USE struct pd_error *pd_join_stats(const struct pd_stats *base, const struct pd_stats *own,
					   struct pd_sink *ret);

/** The sum or the label of one key, before and after the edits. */
struct pd_stat_change {
	struct pd_bytes key;
	pd_u128 before, after;
	bool existed, exists;
	struct pd_bytes old_label, new_label; /* empty for a sum */
};

struct pd_edited_stats {
	bool differs;
	struct pd_sink section; /* the new contents, if they differ from the old */
	/* One for each key that an edit names. The keys are borrowed from the edits. */
	PD_VEC(struct pd_stat_change) changes;
	size_t pairs_before, pairs_after;
	size_t dropped_repeats;	    /* modules whose second count, by an LTO link, is not written */
	struct pd_arena old_labels; /* private */
};

/**
 * Applies the edits to a file's stats. `stats` is NULL for a file without any. `ret` may be
 * deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_edit_stats(const struct pd_stat_edits *edits,
					   const struct pd_stats *stats, const char *path,
					   struct pd_edited_stats *ret);
void pd_edited_stats_deinit(struct pd_edited_stats *edited);
