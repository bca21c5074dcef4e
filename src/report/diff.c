#include "report/diff.h"

#include <errno.h>

#include "base/bounds.h"
#include "base/sort.h"
#include "report/ratios.h"

/* One key of .llvm_stats, with its sum in each build. A build without a number for it has NULL. */
struct compared_stat {
	struct pd_bytes key;
	const struct pd_stat_sum *old, *new;
};

static const struct pd_stat_sum *find_number(const struct pd_stat_sums *sums, struct pd_bytes key)
{
	const struct pd_stat_sum *sum = pd_stat_sums_find(sums, key);
	return sum && sum->numbers ? sum : NULL;
}

/* Goes through the old build's keys, then those that only the new one has. *next starts at 0. */
static bool next_stat(const struct pd_diff *diff, size_t *next, struct compared_stat *ret)
{
	const struct pd_stat_sums *old = &diff->old->sums, *new = &diff->new->sums;
	while (*next < old->keys.count + new->keys.count) {
		const size_t i = (*next)++;
		const bool is_old = i < old->keys.count;
		const struct pd_bytes key =
			is_old ? old->keys.items[i].key : new->keys.items[i - old->keys.count].key;
		if (is_old || !pd_stat_sums_find(old, key)) {
			*ret = (struct compared_stat){ key, find_number(old, key),
						       find_number(new, key) };
			return true;
		}
	}
	return false;
}

static void put_verdict(const struct pd_out *out, const struct pd_diff *diff)
{
	pd_put_mark(out, !pd_diff_differs(diff));
	if (pd_diff_differs(diff))
		pd_say(out,
		       PD_BAD "The builds differ:" PD_PLAIN
			      " %s added, %s removed, %s with another checksum",
		       pd_counted(diff->counts[PD_ADDED], "function").text,
		       pd_grouped(diff->counts[PD_REMOVED]).text,
		       pd_grouped(diff->counts[PD_CHECKSUM_CHANGED]).text);
	else
		pd_put_styled(out, PD_GOOD, "The functions and their checksums are the same");
	if (diff->counts[PD_CODE_CHANGED])
		pd_say(out, "; %s with only other probes or inlining",
		       pd_grouped(diff->counts[PD_CODE_CHANGED]).text);
	pd_say(out, ".\nFrom ");
	pd_put_text(out, pd_bytes_of(pd_binary_elf(diff->old->binary)->path));
	pd_say(out, " to ");
	pd_put_text(out, pd_bytes_of(pd_binary_elf(diff->new->binary)->path));
	pd_say(out, "\n");
}

static void put_checksums(struct pd_sink *sink, const struct pd_function_summary *old,
			  const struct pd_function_summary *new)
{
	pd_put(sink, "  ");
	if (old->is_described)
		pd_put_hex64(sink, old->checksum);
	pd_put(sink, " -> ");
	if (new->is_described)
		pd_put_hex64(sink, new->checksum);
	if (old->checksum == new->checksum)
		pd_put(sink, " (another function of this name changed)");
}

static void put_change(const struct pd_out *cells, const struct pd_diff *diff,
		       const struct pd_function_change *change)
{
	static const char *const styles[PD_CHANGE_KINDS] = {
		[PD_ADDED] = PD_GOOD,
		[PD_REMOVED] = PD_BAD,
		[PD_CHECKSUM_CHANGED] = PD_WARNING,
		[PD_CODE_CHANGED] = PD_FAINT,
	};
	const struct pd_function_summary *old = change->old, *new = change->new;
	pd_say(cells, "  %s%s" PD_PLAIN "\t%s\t%s\t", styles[change->kind],
	       pd_change_name(change->kind), old ? pd_grouped(old->probes).text : "",
	       new ? pd_grouped(new->probes).text : "");
	pd_put_function(cells, pd_change_subject(change)->guid, pd_change_subject(change)->name);
	if (old && new && change->kind == PD_CHECKSUM_CHANGED && cells->format == PD_TEXT)
		put_checksums(cells->sink, old, new);
	if (old && new && old->shape != new->shape && !change->inlinings)
		pd_say(cells, "  inlined at other sites");
	pd_say(cells, "\n");

	const size_t shown = cells->limit == SIZE_MAX
				     ? change->inlinings
				     : PD_MIN(change->inlinings, PD_MAX_SHOWN_INLINEES);
	for (size_t i = 0; i < shown; i++) {
		const struct pd_inlining_change *inlinee =
			&diff->inlinings.items[change->first_inlining + i];
		pd_say(cells, "\t\t\t  inlined copies %s -> %s  ",
		       pd_grouped(inlinee->old_copies).text, pd_grouped(inlinee->new_copies).text);
		pd_put_function(cells, inlinee->guid, inlinee->name);
		pd_say(cells, "\n");
	}
	if (shown < change->inlinings)
		pd_say(cells, "\t\t\t  and %s more\n", pd_grouped(change->inlinings - shown).text);
}

struct change_order {
	struct pd_keyed *items;
	size_t count, capacity;
};

/*
 * Changes that make a profile stale come before those that keep the checksum. Within each of the
 * two groups, the functions with the most probes come first.
 */
static void rank_changes(const struct pd_out *out, const struct pd_diff *diff,
			 struct change_order *order)
{
	const bool has_room = pd_vec_reserve(order, diff->changes.count);
	for (uint32_t i = 0; has_room && i < diff->changes.count; i++) {
		const struct pd_function_change *change = &diff->changes.items[i];
		const uint64_t probes = PD_MAX(change->old ? change->old->probes : 0,
					       change->new ? change->new->probes : 0);
		const uint64_t group = change->kind == PD_CODE_CHANGED ? UINT64_MAX : INT64_MAX;
		order->items[order->count++] = (struct pd_keyed){ group - probes, i };
	}
	if (!has_room || !pd_vec_sort_by_key(order))
		out->sink->error = ENOMEM;
}

static void put_largest_changes(const struct pd_out *out, const struct pd_diff *diff)
{
	PD_FREE_VEC struct change_order order = { 0 };
	rank_changes(out, diff, &order);
	struct pd_table table = { .out = out,
				  .align = "lrrl",
				  .title = "\n",
				  .caption = "Functions that changed",
				  .headings = "  change\told probes\tnew probes\tfunction",
				  .max_rows = pd_row_limit(out, PD_MAX_SHOWN_CHANGES) };
	pd_vec_each(item, &order) {
		const struct pd_out *cells = pd_table_row(&table);
		if (cells)
			put_change(cells, diff, &diff->changes.items[item->index]);
	}
	pd_table_end(&table);
}

static void put_compared(struct pd_table *table, struct pd_bytes name, const char *old,
			 const char *new)
{
	const struct pd_out *cells = pd_table_row(table);
	pd_say(cells, "  ");
	pd_put_text(cells, name);
	pd_say(cells, "\t%s\t%s\n", old, new);
}

static void put_side_by_side(const struct pd_out *out, const struct pd_diff *diff)
{
	const struct pd_build *old = diff->old, *new = diff->new;
	struct pd_table table = { .out = out,
				  .align = "lrr",
				  .title = "\n",
				  .caption = "Totals",
				  .is_folded = true,
				  .headings = "\told\tnew" };
	put_compared(&table, pd_bytes_of("functions"),
		     pd_grouped(old->inventory.functions.count).text,
		     pd_grouped(new->inventory.functions.count).text);
	put_compared(&table, pd_bytes_of("probes"), pd_grouped(old->inventory.probes).text,
		     pd_grouped(new->inventory.probes).text);
	struct compared_stat stat;
	for (size_t next = 0; next_stat(diff, &next, &stat);) {
		const struct pd_figure none = { "" };
		put_compared(&table, stat.key, (stat.old ? pd_grouped(stat.old->value) : none).text,
			     (stat.new ? pd_grouped(stat.new->value) : none).text);
	}
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio before = pd_stat_ratio(&old->sums, id);
		const struct pd_ratio after = pd_stat_ratio(&new->sums, id);
		if (!before.unknown || !after.unknown)
			put_compared(&table, pd_bytes_of(pd_ratio_name(id)),
				     pd_ratio_percent(&before).text, pd_ratio_percent(&after).text);
	}
	pd_table_end(&table);
}

static void add_function(struct pd_row *row, const char *key,
			 const struct pd_function_summary *function)
{
	pd_field_begin_object(row, key);
	PD_FIELD_IF(function->is_described, pd_field_hex64, row, "checksum", function->checksum);
	pd_field_number(row, "probes", function->probes);
	pd_field_number(row, "inlinees", function->inlinees);
	pd_field_end_object(row);
}

static void put_change_row(const struct pd_out *out, const struct pd_diff *diff,
			   const struct pd_function_change *change)
{
	struct pd_row row = pd_row_begin(out, "diff-function");
	pd_field_string(&row, "change", pd_change_name(change->kind));
	pd_fields_function(&row, pd_change_subject(change)->guid, pd_change_subject(change)->name);
	PD_FIELD_IF(change->old, add_function, &row, "old", change->old);
	PD_FIELD_IF(change->new, add_function, &row, "new", change->new);
	pd_field_begin_list(&row, "inlining");
	for (size_t i = 0; i < change->inlinings; i++) {
		const struct pd_inlining_change *inlinee =
			&diff->inlinings.items[change->first_inlining + i];
		pd_field_begin_object(&row, NULL);
		pd_fields_function(&row, inlinee->guid, inlinee->name);
		pd_field_number(&row, "old", inlinee->old_copies);
		pd_field_number(&row, "new", inlinee->new_copies);
		pd_field_end_object(&row);
	}
	pd_field_end_list(&row);
	pd_row_end(&row);
}

static void put_stat_rows(const struct pd_out *out, const struct pd_diff *diff)
{
	struct compared_stat stat;
	for (size_t next = 0; next_stat(diff, &next, &stat);) {
		struct pd_row row = pd_row_begin(out, "diff-stat");
		pd_field_text(&row, "key", stat.key);
		PD_FIELD_IF(stat.old, pd_field_number, &row, "old", stat.old->value);
		PD_FIELD_IF(stat.new, pd_field_number, &row, "new", stat.new->value);
		pd_row_end(&row);
	}
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio old = pd_stat_ratio(&diff->old->sums, id);
		const struct pd_ratio new = pd_stat_ratio(&diff->new->sums, id);
		if (old.unknown && new.unknown)
			continue;
		struct pd_row row = pd_row_begin(out, "diff-ratio");
		pd_field_string(&row, "name", pd_ratio_name(id));
		pd_field_ratio(&row, "old", &old);
		pd_field_ratio(&row, "new", &new);
		pd_row_end(&row);
	}
}

static void add_build(struct pd_row *row, const char *key, const struct pd_build *build)
{
	pd_field_begin_object(row, key);
	pd_field_string(row, "file", pd_binary_elf(build->binary)->path);
	pd_field_number(row, "functions", build->inventory.functions.count);
	pd_field_number(row, "probes", build->inventory.probes);
	pd_field_end_object(row);
}

static void put_verdict_row(const struct pd_out *out, const struct pd_diff *diff)
{
	struct pd_row row = pd_row_begin(out, "diff");
	add_build(&row, "old", diff->old);
	add_build(&row, "new", diff->new);
	for (enum pd_function_change_kind kind = 0; kind < PD_CHANGE_KINDS; kind++)
		pd_field_number(&row, pd_change_name(kind), diff->counts[kind]);
	pd_field_bool(&row, "differs", pd_diff_differs(diff));
	pd_field_bool(&row, "numbering_differs", diff->numbering_differs);
	pd_field_build_id(&row);
	pd_row_end(&row);
}

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff)
{
	if (pd_is_for_people(out)) {
		put_verdict(out, diff);
		put_largest_changes(out, diff);
		put_side_by_side(out, diff);
		return;
	}
	PD_FREE_VEC struct change_order order = { 0 };
	if (out->limit)
		rank_changes(out, diff, &order);
	for (size_t i = 0; i < PD_MIN(diff->changes.count, pd_row_limit(out, 0)); i++)
		put_change_row(out, diff,
			       &diff->changes.items[order.count ? order.items[i].index : i]);
	put_stat_rows(out, diff);
	put_verdict_row(out, diff);
}
