/* Pairs stay in their modules: one pair of a key takes the change, for all of them. */
#include "edit/stat_edits.h"

#include <inttypes.h>

#include "stats/encode.h"

/* What the edits make of one key. */
struct outcome {
	const struct pd_stat_edit *latest; /* NULL: no edit names it */
	pd_u128 value;			   /* the new sum or, unless is_reset, what is added */
	bool is_reset, is_removed;
	bool is_written; /* a pair has taken the value */
};

struct editor {
	const char *path;
	const struct pd_reporter *reporter;
	struct pd_stat_sums old, named;
	struct outcome *outcomes; /* one for each key of `named` */
	PD_VEC(struct pd_stat_pair) pairs;
	size_t last_module; /* the index of its first pair */
};

static void editor_deinit(struct editor *editor)
{
	pd_stat_sums_deinit(&editor->old);
	pd_stat_sums_deinit(&editor->named);
	free(editor->outcomes);
	pd_vec_free(&editor->pairs);
}

static struct outcome *outcome_of(const struct editor *editor, struct pd_bytes key)
{
	const struct pd_stat_sum *sum = pd_stat_sums_find(&editor->named, key);
	return sum ? &editor->outcomes[sum - editor->named.keys.items] : NULL;
}

/* The table of sums serves as a table of the distinct keys. */
static struct pd_error *index_keys(struct editor *editor, const struct pd_stat_edits *edits)
{
	pd_vec_each(edit, &edits->list) {
		struct pd_stat_pair pair = { .key = edit->key, .is_number = true };
		size_t first = 0;
		const struct pd_stats one = { .pairs = { &pair, 1, 1 },
					      .modules = { &first, 1, 1 } };
		PD_TRY(pd_stat_sums_add(&editor->named, &one, 0, 1));
	}
	editor->outcomes = pd_alloc_array(editor->named.keys.count, sizeof(*editor->outcomes));
	return editor->outcomes ? NULL : pd_no_memory();
}

static void apply(const struct editor *editor, const struct pd_stat_edit *edit)
{
	struct outcome *outcome = outcome_of(editor, edit->key);
	const struct pd_stat_edit *latest = outcome->latest;
	const bool is_repeat = latest && edit->path && latest->path == edit->path;
	const bool is_share =
		is_repeat && edit->action == PD_STAT_SET_SHARE && latest->action == edit->action;
	if (is_repeat && !is_share && outcome->value != edit->value)
		pd_warn(editor->reporter,
			"%s:%" PRIu64 ": %.*s was also set on line %" PRIu64
			", and the later value counts; for the sum over several files, list them with --total",
			edit->path, edit->line, PD_BYTES_ARG(edit->key), latest->line);
	if (edit->action != PD_STAT_ADD && !is_share)
		*outcome = (struct outcome){ .is_reset = true };
	outcome->value += edit->value;
	outcome->is_removed = edit->action == PD_STAT_REMOVE;
	outcome->latest = edit;
}

static struct pd_error *too_large(const char *path, struct pd_bytes key)
{
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: %.*s would pass 2^64 - 1, the most that one pair can hold; give it a value with --set-stat",
		path, PD_BYTES_ARG(key));
}

/* Lists the change, and turns an edit that changes nothing into adding 0. */
static struct pd_error *settle(const struct editor *editor, struct outcome *outcome,
			       struct pd_edited_stats *ret)
{
	const struct pd_bytes key = outcome->latest->key;
	const struct pd_stat_sum *old = pd_stat_sums_find(&editor->old, key);
	struct pd_stat_change change = { key, old ? old->value : 0, .existed = old,
					 .exists = !outcome->is_removed };
	change.after = outcome->value + (outcome->is_reset ? 0 : change.before);
	const bool has_oddities = old && old->non_numbers;
	if (has_oddities && !outcome->is_reset)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a value of %.*s is not a number, so nothing can be added to it; use --set-stat",
			editor->path, PD_BYTES_ARG(key));
	if (!old && outcome->is_removed)
		pd_warn(editor->reporter, "%s: there is no key %.*s to remove; --stats lists them",
			editor->path, PD_BYTES_ARG(key));
	if (change.existed != change.exists || change.before != change.after || has_oddities)
		ret->differs = true;
	else if (change.exists)
		*outcome = (struct outcome){ .latest = outcome->latest };
	return pd_vec_push(&ret->changes, change) ? NULL : pd_no_memory();
}

static struct pd_error *take_value(const struct editor *editor, struct outcome *outcome,
				   struct pd_stat_pair *pair)
{
	const pd_u128 value =
		(outcome->is_reset ? 0 : pair->value) + (outcome->is_written ? 0 : outcome->value);
	if (value > UINT64_MAX)
		return too_large(editor->path, pair->key);
	if (value != pair->value || !pair->is_number)
		*pair = (struct pd_stat_pair){ pair->key, .value = (uint64_t)value,
					       .is_number = true };
	outcome->is_written = true;
	return NULL;
}

static struct pd_error *edit_old_pairs(struct editor *editor, const struct pd_stats *stats)
{
	for (size_t i = 0; i < stats->pairs.count; i++) {
		if (i == *pd_vec_last(&stats->modules))
			editor->last_module = editor->pairs.count;
		struct pd_stat_pair pair = stats->pairs.items[i];
		struct outcome *outcome = outcome_of(editor, pair.key);
		if (outcome && outcome->is_removed)
			continue;
		if (outcome)
			PD_TRY(take_value(editor, outcome, &pair));
		if (!pd_vec_push(&editor->pairs, pair))
			return pd_no_memory();
	}
	return NULL;
}

/* Into the last module, and in clang's order: a key out of order would start a new module. */
static struct pd_error *add_new_pair(struct editor *editor, struct outcome *outcome)
{
	struct pd_stat_pair pair = { .key = outcome->latest->key };
	PD_TRY(take_value(editor, outcome, &pair));
	if (!pd_vec_reserve(&editor->pairs, 1))
		return pd_no_memory();
	struct pd_stat_pair *pairs = editor->pairs.items;
	const uint32_t rank = pd_stat_rank(pair.key);
	size_t at = rank ? editor->last_module : editor->pairs.count;
	while (at < editor->pairs.count && pd_stat_rank(pairs[at].key) <= rank)
		at++;
	memmove(pairs + at + 1, pairs + at, (editor->pairs.count++ - at) * sizeof(pair));
	pairs[at] = pair;
	return NULL;
}

static struct pd_error *sum_up(struct pd_bytes bytes, const char *path, struct pd_stat_sums *ret)
{
	const struct pd_section section = { path, PD_STATS_SECTION, bytes.data,
					    .size = bytes.size };
	PD_AUTO(pd_stats) *stats = NULL;
	PD_TRY(pd_stats_load(&section, 1, &stats));
	return pd_stat_sums_add(ret, stats, 0, stats->modules.count);
}

static struct pd_error *merge(const struct editor *editor, struct pd_edited_stats *edited)
{
	PD_SCOPED(pd_stat_sums) before = { 0 };
	PD_TRY(sum_up(pd_sink_bytes(&edited->section), editor->path, &before));
	edited->section.size = 0;
	edited->pairs_after = before.non_numbers.count;
	pd_vec_each(sum, &before.keys) {
		if (sum->value > UINT64_MAX)
			return too_large(editor->path, sum->key);
		if (sum->numbers)
			pd_stat_encode(
				&edited->section,
				&(struct pd_stat_pair){ sum->key, .value = (uint64_t)sum->value });
		edited->pairs_after += sum->numbers != 0;
	}
	pd_vec_each(oddity, &before.non_numbers)
		pd_stat_encode(&edited->section, oddity);
	if (edited->section.error)
		return pd_no_memory();
	edited->differs |= edited->pairs_after != editor->pairs.count;

	PD_SCOPED(pd_stat_sums) after = { 0 };
	PD_TRY(sum_up(pd_sink_bytes(&edited->section), editor->path, &after));
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		if (pd_stat_ratio(&before, id).unknown && !pd_stat_ratio(&after, id).unknown)
			pd_warn(editor->reporter,
				"%s: some modules store no total for %s, which merging hides: the ratio was unknown and will read too high; check it before merging",
				editor->path, pd_ratio_name(id));
	}
	return NULL;
}

struct pd_error *pd_edit_stats(const struct pd_stat_edits *edits, const struct pd_stats *stats,
			       const char *path, const struct pd_reporter *reporter,
			       struct pd_edited_stats *ret)
{
	static const struct pd_stats none;
	stats = stats ? stats : &none;
	*ret = (struct pd_edited_stats){ .pairs_before = stats->pairs.count };
	PD_SCOPED(editor) editor = { .path = path, .reporter = reporter };
	PD_TRY(pd_stat_sums_add(&editor.old, stats, 0, stats->modules.count));
	PD_TRY(index_keys(&editor, edits));
	pd_vec_each(edit, &edits->list)
		apply(&editor, edit);
	const size_t named = editor.named.keys.count;
	for (size_t i = 0; i < named; i++)
		PD_TRY(settle(&editor, &editor.outcomes[i], ret));

	PD_TRY(edit_old_pairs(&editor, stats));
	for (size_t i = 0; i < named; i++) {
		if (!editor.outcomes[i].is_written && !editor.outcomes[i].is_removed)
			PD_TRY(add_new_pair(&editor, &editor.outcomes[i]));
	}
	pd_vec_each(pair, &editor.pairs)
		pd_stat_encode(&ret->section, pair);
	ret->pairs_after = editor.pairs.count;
	if (ret->section.error)
		return pd_no_memory();
	return edits->merge ? merge(&editor, ret) : NULL;
}

void pd_edited_stats_deinit(struct pd_edited_stats *edited)
{
	pd_sink_deinit(&edited->section);
	pd_vec_free(&edited->changes);
}
