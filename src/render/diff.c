#include "render/diff.h"

#include "render/function.h"
#include "render/table.h"

#define MOST_INLININGS 8

/** A row of the statistics: a side is NULL where the build lacks the key. */
struct stat_row {
	struct pd_bytes key;
	const struct pd_stat_sum *old, *new;
};

/** Goes through the old build's keys, then those that only the new one has. */
static bool next_stat(const struct pd_diff *diff, size_t *index, struct stat_row *ret)
{
	const struct pd_stat_sums *old = &diff->old->sums, *new = &diff->new->sums;
	while (*index < old->keys.count + new->keys.count) {
		const size_t i = (*index)++;
		const bool is_old = i < old->keys.count;
		ret->key =
			is_old ? old->keys.items[i].key : new->keys.items[i - old->keys.count].key;
		ret->old = pd_stat_sums_find(old, ret->key);
		ret->new = pd_stat_sums_find(new, ret->key);
		if (is_old || !ret->old)
			return true;
	}
	return false;
}

static void side_as_json(struct pd_json *json, const char *key,
			 const struct pd_function_summary *summary)
{
	if (!summary) {
		pd_json_null(json, key);
		return;
	}
	pd_json_open(json, key, '{');
	if (summary->is_described)
		pd_json_hex64(json, "checksum", summary->checksum);
	else
		pd_json_null(json, "checksum");
	pd_json_number(json, "probes", summary->probes);
	pd_json_number(json, "inlinees", summary->inlinees);
	pd_json_close(json, '}');
}

static void change_as_json(const struct pd_out *out, const struct pd_diff *diff,
			   const struct pd_change *change)
{
	struct pd_json json = pd_json_begin(out, "diff-function");
	pd_json_string(&json, "change", pd_change_name(change->kind));
	pd_json_guid_and_name(&json, pd_change_subject(change)->name,
			      pd_change_subject(change)->guid);
	side_as_json(&json, "old", change->old);
	side_as_json(&json, "new", change->new);
	pd_json_open(&json, "inlining", '[');
	for (size_t i = 0; i < change->inlinings; i++) {
		const struct pd_inlining_change *inlinee =
			&diff->inlinings.items[change->first_inlining + i];
		pd_json_open(&json, NULL, '{');
		pd_json_guid_and_name(&json, inlinee->name, inlinee->guid);
		pd_json_number(&json, "old", inlinee->old_copies);
		pd_json_number(&json, "new", inlinee->new_copies);
		pd_json_close(&json, '}');
	}
	pd_json_close(&json, ']');
	pd_json_end(&json);
}

static void sum_as_json(struct pd_json *json, const char *key, const struct pd_stat_sum *sum)
{
	if (sum && sum->numbers)
		pd_json_number(json, key, sum->value);
	else
		pd_json_null(json, key);
}

static void ratio_as_json(struct pd_json *json, const char *key, const struct pd_ratio *ratio)
{
	if (ratio->unknown) {
		pd_json_null(json, key);
		return;
	}
	pd_json_open(json, key, '{');
	pd_json_number(json, "numerator", ratio->numerator);
	pd_json_number(json, "denominator", ratio->denominator);
	pd_json_close(json, '}');
}

static void stats_as_json(const struct pd_out *out, const struct pd_diff *diff)
{
	struct stat_row row;
	for (size_t index = 0; next_stat(diff, &index, &row);) {
		struct pd_json json = pd_json_begin(out, "diff-stat");
		pd_json_text(&json, "key", row.key);
		sum_as_json(&json, "old", row.old);
		sum_as_json(&json, "new", row.new);
		pd_json_end(&json);
	}
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio old = pd_stat_ratio(&diff->old->sums, id);
		const struct pd_ratio new = pd_stat_ratio(&diff->new->sums, id);
		if (old.unknown && new.unknown)
			continue;
		struct pd_json json = pd_json_begin(out, "diff-ratio");
		pd_json_string(&json, "name", pd_ratio_name(id));
		ratio_as_json(&json, "old", &old);
		ratio_as_json(&json, "new", &new);
		pd_json_end(&json);
	}
}

static void build_as_json(struct pd_json *json, const char *key, const struct pd_build *build)
{
	pd_json_open(json, key, '{');
	pd_json_string(json, "file", pd_binary_elf(build->binary)->path);
	pd_json_number(json, "functions", build->inventory.functions.count);
	pd_json_number(json, "probes", build->inventory.probes);
	pd_json_close(json, '}');
}

static void diff_as_json(const struct pd_out *out, const struct pd_diff *diff)
{
	pd_vec_each(change, &diff->changes) {
		change_as_json(out, diff, change);
	}
	stats_as_json(out, diff);
	struct pd_json json = pd_json_begin(out, "diff");
	build_as_json(&json, "old", diff->old);
	build_as_json(&json, "new", diff->new);
	for (enum pd_change_kind kind = 0; kind < PD_CHANGE_KINDS; kind++)
		pd_json_number(&json, pd_change_name(kind), diff->counts[kind]);
	pd_json_bool(&json, "differs", pd_diff_differs(diff));
	pd_json_bool(&json, "numbering_differs", diff->numbering_differs);
	pd_json_end(&json);
}

static void put_step(struct pd_sink *sink, uint64_t old, uint64_t new)
{
	pd_put_decimal(sink, old);
	pd_put(sink, " -> ");
	pd_put_decimal(sink, new);
}

static void put_inlinings(const struct pd_out *out, const struct pd_diff *diff,
			  const struct pd_change *change)
{
	for (size_t i = 0; i < PD_MIN(change->inlinings, MOST_INLININGS); i++) {
		const struct pd_inlining_change *inlinee =
			&diff->inlinings.items[change->first_inlining + i];
		pd_put(out->sink, "             inlined copies ");
		put_step(out->sink, inlinee->old_copies, inlinee->new_copies);
		pd_put_spaces(out->sink, 2);
		pd_put_name_or_guid(out, inlinee->name, inlinee->guid);
		pd_put_char(out->sink, '\n');
	}
	if (change->inlinings > MOST_INLININGS)
		pd_put_format(out->sink, "             and %zu more, which --format=json lists\n",
			      change->inlinings - MOST_INLININGS);
}

static void put_change(const struct pd_out *out, const struct pd_diff *diff,
		       const struct pd_change *change)
{
	static const enum pd_style styles[PD_CHANGE_KINDS] = { PD_GOOD, PD_BAD, PD_WARNING,
							       PD_FAINT };
	const struct pd_function_summary *old = change->old, *new = change->new;
	const char *name = pd_change_name(change->kind);
	pd_put_spaces(out->sink, 2);
	pd_put_styled(out, styles[change->kind], name);
	pd_put_spaces(out->sink, 9 - strlen(name));
	pd_put_name_or_guid(out, pd_change_subject(change)->name, pd_change_subject(change)->guid);
	if (change->kind == PD_CHECKSUM_CHANGED) {
		pd_put_spaces(out->sink, 2);
		pd_put_hex64(out->sink, old->checksum);
		pd_put(out->sink, " -> ");
		pd_put_hex64(out->sink, new->checksum);
		if (old->checksum == new->checksum)
			pd_put(out->sink, " (another function of this name changed)");
	}
	if (old && new && old->probes != new->probes) {
		pd_put(out->sink, "  probes ");
		put_step(out->sink, old->probes, new->probes);
	}
	if (old && new && old->shape != new->shape && !change->inlinings)
		pd_put(out->sink, "  inlined at other sites");
	pd_put_char(out->sink, '\n');
	put_inlinings(out, diff, change);
}

static void add_sum(struct pd_table *table, const struct pd_stat_sum *sum)
{
	if (sum && sum->numbers)
		pd_table_count(table, PD_PLAIN, sum->value);
	else
		pd_table_format(table, PD_FAINT, "-");
}

static void add_ratio(struct pd_table *table, const struct pd_ratio *ratio)
{
	if (ratio->unknown)
		pd_table_format(table, PD_FAINT, "-");
	else
		pd_put_percent(pd_table_cell(table, PD_PLAIN)->sink, ratio->numerator,
			       ratio->denominator);
}

static void add_counts(struct pd_table *table, const char *name, uint64_t old, uint64_t new)
{
	pd_table_format(table, PD_PLAIN, "%s", name);
	pd_table_count(table, PD_PLAIN, old);
	pd_table_count(table, PD_PLAIN, new);
}

static void put_side_by_side(const struct pd_out *out, const struct pd_diff *diff)
{
	const struct pd_inventory *old = &diff->old->inventory, *new = &diff->new->inventory;
	PD_SCOPED(pd_table) table = pd_table_make(out, "lrr");
	pd_table_cell(&table, PD_PLAIN);
	pd_table_format(&table, PD_BOLD, "old");
	pd_table_format(&table, PD_BOLD, "new");
	add_counts(&table, "functions", old->functions.count, new->functions.count);
	add_counts(&table, "probes", old->probes, new->probes);
	struct stat_row row;
	for (size_t index = 0; next_stat(diff, &index, &row);) {
		pd_put_text(pd_table_cell(&table, PD_PLAIN), row.key);
		add_sum(&table, row.old);
		add_sum(&table, row.new);
	}
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio before = pd_stat_ratio(&diff->old->sums, id);
		const struct pd_ratio after = pd_stat_ratio(&diff->new->sums, id);
		if (before.unknown && after.unknown)
			continue;
		pd_table_format(&table, PD_PLAIN, "%s", pd_ratio_name(id));
		add_ratio(&table, &before);
		add_ratio(&table, &after);
	}
	pd_table_put(&table, out, 2);
}

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff)
{
	if (out->format == PD_JSON) {
		diff_as_json(out, diff);
		return;
	}
	pd_put(out->sink, "From ");
	pd_put_text(out, pd_bytes_of(pd_binary_elf(diff->old->binary)->path));
	pd_put(out->sink, " to ");
	pd_put_text(out, pd_bytes_of(pd_binary_elf(diff->new->binary)->path));
	pd_put_char(out->sink, '\n');
	pd_vec_each(change, &diff->changes) {
		put_change(out, diff, change);
	}
	if (diff->changes.count)
		pd_put_char(out->sink, '\n');
	put_side_by_side(out, diff);
	pd_put_char(out->sink, '\n');
	if (pd_diff_differs(diff))
		pd_put_format(out->sink,
			      "Functions: %zu added, %zu removed, %zu with another checksum",
			      diff->counts[PD_ADDED], diff->counts[PD_REMOVED],
			      diff->counts[PD_CHECKSUM_CHANGED]);
	else
		pd_put(out->sink, "The functions and their checksums are the same");
	if (diff->counts[PD_CODE_CHANGED])
		pd_put_format(out->sink, "; %zu with only other probes or inlining",
			      diff->counts[PD_CODE_CHANGED]);
	pd_put(out->sink, ".\n");
}
