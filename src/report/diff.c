#include "report/diff.h"

#include <errno.h>

#include "base/sort.h"
#include "report/row.h"

#define SHOWN_CHANGES 20
#define SHOWN_INLININGS 4

/* Text leads with the verdict and has only the largest changes. JSON has all, and ends with it. */
static const struct pd_layout totals_layout = { .kind = "diff" };
static const struct pd_layout change_layout = { .kind = "diff-function" };

static const struct pd_layout verdict_layout = {
	.text = "{#differs}{:bad}The builds differ:{:plain} {added} function{added:s} added, "
		"{removed} removed, {checksum} with another checksum{/}"
		"{^differs}{:good}The functions and their checksums are the same{:plain}{/}"
		"{#code}; {code} with only other probes or inlining{/}.\n"
		"From {old.file} to {new.file}\n",
};

static const struct pd_layout largest_layout = {
	.title = "\n",
	.headings = "  change\told probes\tnew probes\tfunction",
	.text = "  {change}\t{old.probes}\t{new.probes}\t{function|guid}"
		"{#has_new_checksum}  {old.checksum} -> {new.checksum}{/}"
		"{#is_namesake} (another function of this name changed){/}"
		"{#has_new_sites}  inlined at other sites{/}\n"
		"{#inlining}\t\t\t  inlined copies {old} -> {new}  {function|guid}\n{/}"
		"{#more}\t\t\t  and {more} more\n{/}",
	.align = "lrrl",
	.most_rows = SHOWN_CHANGES,
};

static const struct pd_layout stat_layout = { .kind = "diff-stat" };
static const struct pd_layout ratio_layout = { .kind = "diff-ratio" };

#define SIDE(side) "{#is_ratio}{" side ".numerator/" side ".denominator}{/}{^is_ratio}{" side "}{/}"

static const struct pd_layout side_by_side_layout = {
	.title = "\n",
	.headings = "\told\tnew",
	.text = "  {key|name}\t" SIDE("old") "\t" SIDE("new") "\n",
	.align = "lrr",
};

static void add_side(struct pd_report *report, const char *name,
		     const struct pd_function_summary *function)
{
	if (!function) {
		pd_field_null(report, name);
		return;
	}
	pd_field_object(report, name);
	pd_field_hex64(report, "checksum", function->checksum);
	pd_field_known_if(report, function->is_described);
	pd_field_number(report, "probes", function->probes);
	pd_field_number(report, "inlinees", function->inlinees);
	pd_field_close(report);
}

static void add_change(struct pd_report *report, const struct pd_layout *layout,
		       const struct pd_diff *diff, const struct pd_function_change *change,
		       size_t inlinings)
{
	static const enum pd_style styles[PD_CHANGE_KINDS] = { PD_GOOD, PD_BAD, PD_WARNING,
							       PD_FAINT };
	const struct pd_function_summary *old = change->old, *new = change->new;
	pd_row_begin(report, layout);
	pd_field_string(report, "change", pd_change_name(change->kind));
	pd_field_style(report, styles[change->kind]);
	pd_fields_function(report, pd_change_subject(change)->guid,
			   pd_change_subject(change)->name);
	add_side(report, "old", old);
	add_side(report, "new", new);
	pd_field_list(report, "inlining");
	for (size_t i = 0; i < inlinings; i++) {
		const struct pd_inlining_change *inlinee =
			&diff->inlinings.items[change->first_inlining + i];
		pd_field_object(report, NULL);
		pd_fields_function(report, inlinee->guid, inlinee->name);
		pd_field_number(report, "old", inlinee->old_copies);
		pd_field_number(report, "new", inlinee->new_copies);
		pd_field_close(report);
	}
	pd_field_close(report);
	pd_row_hide_rest(report);
	const bool has_new_checksum = old && new && change->kind == PD_CHECKSUM_CHANGED;
	pd_field_bool(report, "has_new_checksum", has_new_checksum);
	pd_field_bool(report, "is_namesake", has_new_checksum && old->checksum == new->checksum);
	pd_field_bool(report, "has_new_sites",
		      old && new && old->shape != new->shape && !change->inlinings);
	pd_field_number(report, "more", change->inlinings - inlinings);
	pd_row_end(report);
}

/* Those that make the builds differ come first; then those with the most probes. */
static void add_largest_changes(struct pd_report *report, const struct pd_diff *diff)
{
	if (!pd_report_shows(report, &largest_layout))
		return;
	PD_FREE_VEC PD_VEC(struct pd_keyed) order = { 0 };
	bool has_room = pd_vec_reserve(&order, diff->changes.count);
	for (uint32_t i = 0; has_room && i < diff->changes.count; i++) {
		const struct pd_function_change *change = &diff->changes.items[i];
		const uint64_t probes = PD_MAX(change->old ? change->old->probes : 0,
					       change->new ? change->new->probes : 0);
		const uint64_t rank = change->kind == PD_CODE_CHANGED ? UINT64_MAX : INT64_MAX;
		order.items[order.count++] = (struct pd_keyed){ rank - probes, i };
	}
	if (!has_room || !pd_vec_sort_by_key(&order))
		report->out->sink->error = ENOMEM;
	pd_vec_each(item, &order) {
		const struct pd_function_change *change = &diff->changes.items[item->index];
		add_change(report, &largest_layout, diff, change,
			   PD_MIN(change->inlinings, SHOWN_INLININGS));
	}
}

static void add_sum(struct pd_report *report, const char *name, const struct pd_stat_sum *sum)
{
	pd_field_number(report, name, sum ? sum->value : 0);
	pd_field_known_if(report, sum && sum->numbers);
}

/* The old build's keys, then those that only the new one has. */
static void add_stats(struct pd_report *report, const struct pd_layout *layout,
		      const struct pd_diff *diff)
{
	const struct pd_stat_sums *old = &diff->old->sums, *new = &diff->new->sums;
	for (size_t i = 0; i < old->keys.count + new->keys.count; i++) {
		const bool is_old = i < old->keys.count;
		const struct pd_bytes key =
			is_old ? old->keys.items[i].key : new->keys.items[i - old->keys.count].key;
		if (!is_old && pd_stat_sums_find(old, key))
			continue;
		pd_row_begin(report, layout);
		pd_field_text(report, "key", key);
		add_sum(report, "old", pd_stat_sums_find(old, key));
		add_sum(report, "new", pd_stat_sums_find(new, key));
		pd_row_end(report);
	}
}

static void add_ratio(struct pd_report *report, const char *name, const struct pd_ratio *ratio)
{
	if (ratio->unknown) {
		pd_field_null(report, name);
		return;
	}
	pd_field_object(report, name);
	pd_field_number(report, "numerator", ratio->numerator);
	pd_field_number(report, "denominator", ratio->denominator);
	pd_field_close(report);
}

static void add_ratios(struct pd_report *report, const struct pd_layout *layout,
		       const struct pd_diff *diff)
{
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio old = pd_stat_ratio(&diff->old->sums, id);
		const struct pd_ratio new = pd_stat_ratio(&diff->new->sums, id);
		if (old.unknown && new.unknown)
			continue;
		pd_row_begin(report, layout);
		pd_field_string(report, "name", pd_ratio_name(id));
		add_ratio(report, "old", &old);
		add_ratio(report, "new", &new);
		pd_row_hide_rest(report);
		pd_field_bool(report, "is_ratio", true);
		pd_row_end(report);
	}
}

static void add_counts(struct pd_report *report, const char *name, uint64_t old, uint64_t new)
{
	pd_row_begin(report, &side_by_side_layout);
	pd_field_string(report, "name", name);
	pd_field_number(report, "old", old);
	pd_field_number(report, "new", new);
	pd_row_end(report);
}

static void add_build(struct pd_report *report, const char *name, const struct pd_build *build)
{
	pd_field_object(report, name);
	pd_field_string(report, "file", pd_binary_elf(build->binary)->path);
	pd_field_number(report, "functions", build->inventory.functions.count);
	pd_field_number(report, "probes", build->inventory.probes);
	pd_field_close(report);
}

static void add_totals(struct pd_report *report, const struct pd_layout *layout,
		       const struct pd_diff *diff)
{
	pd_row_begin(report, layout);
	add_build(report, "old", diff->old);
	add_build(report, "new", diff->new);
	for (enum pd_function_change_kind kind = 0; kind < PD_CHANGE_KINDS; kind++)
		pd_field_number(report, pd_change_name(kind), diff->counts[kind]);
	pd_field_bool(report, "differs", pd_diff_differs(diff));
	pd_field_bool(report, "numbering_differs", diff->numbering_differs);
	pd_row_end(report);
}

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff)
{
	const struct pd_inventory *old = &diff->old->inventory, *new = &diff->new->inventory;
	PD_SCOPED(pd_report) report = { .out = out };
	add_totals(&report, &verdict_layout, diff);
	add_largest_changes(&report, diff);
	add_counts(&report, "functions", old->functions.count, new->functions.count);
	add_counts(&report, "probes", old->probes, new->probes);
	add_stats(&report, &side_by_side_layout, diff);
	add_ratios(&report, &side_by_side_layout, diff);

	pd_vec_each(change, &diff->changes)
		add_change(&report, &change_layout, diff, change, change->inlinings);
	add_stats(&report, &stat_layout, diff);
	add_ratios(&report, &ratio_layout, diff);
	add_totals(&report, &totals_layout, diff);
}
