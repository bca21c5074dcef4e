/*
 * .llvm_stats has a list of key-value pairs for each module, and users see and edit each key's sum.
 * The edits of a key are first reduced to one result: a new sum, or an amount to add. The key's
 * first pair then takes the whole change, and every pair stays in its module:
 *
 *   K=3 | K=4   with K set to 10   gives   K=10 | K=0
 *   K=3 | K=4   with 10 added      gives   K=13 | K=4
 *
 * A label has no parts. Setting one removes the key's pairs and adds one pair at the end.
 */
#include "edit/stat_edits.h"

#include <inttypes.h>

#include "base/numbering.h"
#include "object/names/guid.h"
#include "stats/encode.h"
#include "stats/lto.h"

/* The combined effect of the edits of one key. */
struct result {
	const struct pd_stat_edit *latest; /* NULL: no edit names it */
	pd_u128 value;			   /* the new sum or, unless is_reset, what is added */
	/* An earlier line of the same file that gave the key another value, or 0. */
	uint64_t conflicting_line;
	struct pd_bytes label, old_label; /* empty if the key is not to be, or was not, a label */
	bool had_several_labels;
	bool is_reset, is_removed;
	bool is_written; /* a pair has taken the value */
};

struct editor {
	const char *path;
	/* The sums before the edits, and the set of the keys that the edits name. */
	struct pd_stat_sums old, named;
	struct result *results; /* one for each key of `named` */
	PD_VEC(struct pd_stat_pair) pairs;
	/* The index in `pairs` at which the last module starts. */
	size_t last_module;
};

static void editor_deinit(struct editor *editor)
{
	pd_stat_sums_deinit(&editor->old);
	pd_stat_sums_deinit(&editor->named);
	free(editor->results);
	pd_vec_free(&editor->pairs);
}

static struct result *result_of(const struct editor *editor, struct pd_bytes key)
{
	const struct pd_stat_sum *sum = pd_stat_sums_find(&editor->named, key);
	return sum ? &editor->results[sum - editor->named.keys.items] : NULL;
}

/* Numbers the distinct keys of the edits. A table of sums does that already, so one is used. */
static struct pd_error *index_keys(struct editor *editor, const struct pd_stat_edits *edits)
{
	pd_vec_each(edit, &edits->list) {
		struct pd_stat_pair pair = { .key = edit->key, .is_number = true };
		size_t first = 0;
		const struct pd_stats one = { .pairs = { &pair, 1, 1 },
					      .modules = { &first, 1, 1 } };
		PD_TRY(pd_stat_sums_add(&editor->named, &one, 0, 1));
	}
	editor->results = pd_alloc_array(editor->named.keys.count, sizeof(*editor->results));
	return editor->results ? NULL : pd_no_memory();
}

static void apply(const struct editor *editor, const struct pd_stat_edit *edit)
{
	struct result *result = result_of(editor, edit->key);
	const struct pd_stat_edit *latest = result->latest;
	const bool is_repeat = latest && edit->path && latest->path == edit->path;
	const bool is_share =
		is_repeat && edit->action == PD_STAT_SET_SHARE && latest->action == edit->action;
	uint64_t conflicting_line = is_repeat ? result->conflicting_line : 0;
	if (is_repeat && !is_share &&
	    (result->value != edit->value || !pd_bytes_equal(result->label, edit->label)))
		conflicting_line = latest->line;
	if (edit->action != PD_STAT_ADD && !is_share)
		*result = (struct result){ .is_reset = true, .label = edit->label };
	result->value += edit->value;
	result->is_removed = edit->action == PD_STAT_REMOVE;
	result->latest = edit;
	result->conflicting_line = edit->action == PD_STAT_SET_TOTAL ? 0 : conflicting_line;
}

static struct pd_error *require_one_value(const struct result *result)
{
	const struct pd_stat_edit *edit = result->latest;
	if (!edit || !result->conflicting_line)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s:%" PRIu64 ": %.*s has another value on line %" PRIu64
		"; keep one or, for the sum over several files, list them with --total",
		edit->path, edit->line, PD_BYTES_ARG(edit->key), result->conflicting_line);
}

/*
 * A later row of the same file may still settle a conflict, so it is reported only when the file
 * ends.
 */
static struct pd_error *apply_all(const struct editor *editor, const struct pd_stat_edits *edits)
{
	pd_vec_each(edit, &edits->list) {
		const struct result *result = result_of(editor, edit->key);
		if (result->latest && result->latest->path != edit->path)
			PD_TRY(require_one_value(result));
		apply(editor, edit);
	}
	for (size_t i = 0; i < editor->named.keys.count; i++)
		PD_TRY(require_one_value(&editor->results[i]));
	return NULL;
}

static struct pd_error *too_large(const char *path, struct pd_bytes key)
{
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: %.*s would pass 2^64 - 1, the most that one pair can hold; give it a value with --set-stat",
		path, PD_BYTES_ARG(key));
}

static void find_old_labels(const struct editor *editor, const struct pd_stats *stats)
{
	pd_vec_each(pair, &stats->labels) {
		struct result *result = result_of(editor, pair->key);
		if (result && !result->old_label.size)
			result->old_label = pair->label;
		else if (result)
			result->had_several_labels |=
				!pd_bytes_equal(result->old_label, pair->label);
	}
}

/*
 * Adds a key's change to the report. An edit that leaves the sum as it is becomes "add 0", so that
 * the key's pairs keep their values. One that leaves a label as it is counts as written.
 */
static struct pd_error *record_change(const struct editor *editor, struct result *result,
				      struct pd_edited_stats *ret)
{
	const struct pd_bytes key = result->latest->key;
	const struct pd_stat_sum *old = pd_stat_sums_find(&editor->old, key);
	struct pd_stat_change change = { key, old ? old->value : 0,
					 .existed = old || result->old_label.size,
					 .exists = !result->is_removed,
					 .new_label = result->label };
	if (result->old_label.size &&
	    !(change.old_label = pd_arena_copy(&ret->old_labels, result->old_label)).data)
		return pd_no_memory();
	change.after = result->value + (result->is_reset ? 0 : change.before);
	const bool has_non_numbers = old && old->non_numbers;
	const bool had_text = has_non_numbers || result->old_label.size;
	if ((had_text && !result->is_reset) ||
	    (result->label.size && result->latest->action == PD_STAT_ADD))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a value of %.*s is not a number, so nothing can be added to it; use --set-stat",
			editor->path, PD_BYTES_ARG(key));
	const bool changes_label = !pd_bytes_equal(result->label, result->old_label) ||
				   result->had_several_labels || (old && result->label.size);
	if (change.existed != change.exists || change.before != change.after || has_non_numbers ||
	    changes_label)
		ret->differs = true;
	else if (change.exists)
		*result = (struct result){ .latest = result->latest,
					   .is_written = result->label.size };
	return pd_vec_push(&ret->changes, change) ? NULL : pd_no_memory();
}

/* Gives a pair its new value. Only the first pair of a key gets result->value. */
static struct pd_error *take_value(const struct editor *editor, struct result *result,
				   struct pd_stat_pair *pair)
{
	const pd_u128 value =
		(result->is_reset ? 0 : pair->value) + (result->is_written ? 0 : result->value);
	if (value > UINT64_MAX)
		return too_large(editor->path, pair->key);
	if (value != pair->value || !pair->is_number)
		*pair = (struct pd_stat_pair){ pair->key, .value = (uint64_t)value,
					       .is_number = true };
	result->is_written = true;
	return NULL;
}

static struct pd_error *edit_old_pairs(struct editor *editor, const struct pd_stats *stats)
{
	for (size_t i = 0; i < stats->pairs.count; i++) {
		if (i == *pd_vec_last(&stats->modules))
			editor->last_module = editor->pairs.count;
		struct pd_stat_pair pair = stats->pairs.items[i];
		struct result *result = result_of(editor, pair.key);
		if (result && (result->is_removed || result->label.size))
			continue;
		if (result)
			PD_TRY(take_value(editor, result, &pair));
		if (!pd_vec_push(&editor->pairs, pair))
			return pd_no_memory();
	}
	return NULL;
}

/*
 * Inserts a new key into the last module, where clang would have put it. The section does not mark
 * where modules start, so readers would take a key that is out of order for the start of one.
 */
static struct pd_error *add_new_pair(struct editor *editor, struct result *result)
{
	struct pd_stat_pair pair = { .key = result->latest->key };
	PD_TRY(take_value(editor, result, &pair));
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

/* The labels come last: the old ones that no edit replaces, and then the new. */
static struct pd_error *add_labels(struct editor *editor, const struct pd_stats *stats)
{
	pd_vec_each(label, &stats->labels) {
		const struct result *result = result_of(editor, label->key);
		if (!(result && result->is_reset) && !pd_vec_push(&editor->pairs, *label))
			return pd_no_memory();
	}
	for (size_t i = 0; i < editor->named.keys.count; i++) {
		const struct result *result = &editor->results[i];
		const struct pd_stat_pair label = { result->latest->key, .label = result->label };
		if (label.label.size && !pd_vec_push(&editor->pairs, label))
			return pd_no_memory();
	}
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

/* Replaces the edited section by one with a single pair for each key. */
static struct pd_error *merge(const struct editor *editor, struct pd_edited_stats *edited)
{
	PD_SCOPED(pd_stat_sums) before = { 0 };
	PD_TRY(sum_up(pd_sink_bytes(&edited->section), editor->path, &before));
	edited->section.size = 0;
	edited->pairs_after = before.non_numbers.count + before.labels.count;
	pd_vec_each(sum, &before.keys) {
		if (sum->value > UINT64_MAX)
			return too_large(editor->path, sum->key);
		if (sum->numbers)
			pd_stat_encode(
				&edited->section,
				&(struct pd_stat_pair){ sum->key, .value = (uint64_t)sum->value });
		edited->pairs_after += sum->numbers != 0;
	}
	pd_vec_each(non_number, &before.non_numbers)
		pd_stat_encode(&edited->section, non_number);
	pd_vec_each(label, &before.labels)
		pd_stat_encode(&edited->section, label);
	if (edited->section.error)
		return pd_no_memory();
	edited->differs |= edited->pairs_after != editor->pairs.count;

	PD_SCOPED(pd_stat_sums) after = { 0 };
	PD_TRY(sum_up(pd_sink_bytes(&edited->section), editor->path, &after));
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		if (pd_stat_ratio(&before, id).unknown && !pd_stat_ratio(&after, id).unknown)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: some modules store no total for %s, so after merging that unknown ratio would read too high; leave --merge-stats out",
				editor->path, pd_ratio_name(id));
	}
	return NULL;
}

bool pd_stat_edits_touch_clangs(const struct pd_stat_edits *edits)
{
	pd_vec_each(edit, &edits->list) {
		if (pd_stat_rank(edit->key))
			return true;
	}
	return edits->merge;
}

struct pd_error *pd_edit_stats(const struct pd_stat_edits *edits, const struct pd_stats *stats,
			       const char *path, struct pd_edited_stats *ret)
{
	static const struct pd_stats none;
	stats = stats ? stats : &none;
	*ret = (struct pd_edited_stats){ .pairs_before = stats->pairs.count + stats->labels.count,
					 .dropped_repeats = stats->repeats };
	/*
	 * Refuse to merge stats that LTO counted twice, because nothing would show afterwards that
	 * the sums are too high.
	 */
	if (edits->merge)
		PD_TRY(pd_require_counted_once(stats, path));
	PD_SCOPED(editor) editor = { .path = path };
	PD_TRY(pd_stat_sums_add(&editor.old, stats, 0, stats->modules.count));
	PD_TRY(index_keys(&editor, edits));
	PD_TRY(apply_all(&editor, edits));
	find_old_labels(&editor, stats);
	const size_t named = editor.named.keys.count;
	for (size_t i = 0; i < named; i++)
		PD_TRY(record_change(&editor, &editor.results[i], ret));

	PD_TRY(edit_old_pairs(&editor, stats));
	for (size_t i = 0; i < named; i++) {
		if (!editor.results[i].is_written && !editor.results[i].is_removed &&
		    !editor.results[i].label.size)
			PD_TRY(add_new_pair(&editor, &editor.results[i]));
	}
	PD_TRY(add_labels(&editor, stats));
	pd_vec_each(pair, &editor.pairs)
		pd_stat_encode(&ret->section, pair);
	ret->pairs_after = editor.pairs.count;
	if (ret->section.error)
		return pd_no_memory();
	return edits->merge ? merge(&editor, ret) : NULL;
}

static bool add_keys(struct pd_u64map *keys, const struct pd_stat_pair *pairs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (pd_u64map_number(keys, pd_guid(pairs[i].key)) == PD_NONE)
			return false;
	}
	return true;
}

static void encode_except(const struct pd_u64map *keys, const struct pd_stat_pair *pairs,
			  size_t count, struct pd_sink *sink)
{
	for (size_t i = 0; i < count; i++) {
		if (pd_u64map_get(keys, pd_guid(pairs[i].key)) == PD_NONE)
			pd_stat_encode(sink, &pairs[i]);
	}
}

struct pd_error *pd_join_stats(const struct pd_stats *base, const struct pd_stats *own,
			       struct pd_sink *ret)
{
	PD_SCOPED(pd_u64map) replaced = { 0 };
	if (!add_keys(&replaced, own->pairs.items, own->pairs.count) ||
	    !add_keys(&replaced, own->labels.items, own->labels.count))
		return pd_no_memory();
	encode_except(&replaced, base->pairs.items, base->pairs.count, ret);
	pd_vec_each(pair, &own->pairs)
		pd_stat_encode(ret, pair);
	encode_except(&replaced, base->labels.items, base->labels.count, ret);
	pd_vec_each(label, &own->labels)
		pd_stat_encode(ret, label);
	return ret->error ? pd_no_memory() : NULL;
}

void pd_edited_stats_deinit(struct pd_edited_stats *edited)
{
	pd_sink_deinit(&edited->section);
	pd_vec_free(&edited->changes);
	pd_arena_deinit(&edited->old_labels);
}
