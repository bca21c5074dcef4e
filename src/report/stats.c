#include "report/stats.h"

#include <stdio.h>

#include "stats/check.h"

/* Starts the row of a key, up to its value. */
static const struct pd_out *begin_key(struct pd_table *table, struct pd_bytes key)
{
	const struct pd_out *cells = pd_table_row(table);
	pd_say(cells, "  ");
	pd_put_text(cells, key);
	pd_say(cells, "\t");
	return cells;
}

/*
 * Prints the opening sentence. It is about samples if the stats have them, since those are what the
 * build lost.
 */
static void put_verdict(const struct pd_out *out, const struct pd_stat_sums *sums,
			struct pd_ratio_context context)
{
	static const struct {
		enum pd_ratio_id id;
		const char *noun;
	} leads[] = { { PD_STALE_SAMPLES, "sample" },
		      { PD_STALE_FUNCTIONS, "function" },
		      { PD_STALE_CALLSITES, "call site" } };
	const struct pd_ratio lost = pd_stored_ratio(sums, PD_LOSS_SAMPLES);
	if (!lost.unknown) {
		pd_say(out, "The build lost " PD_BOLD "%s" PD_PLAIN " of the profile's %s",
		       lost.numerator ? pd_ratio_percent(&lost).text : "none",
		       pd_counted(lost.denominator, "sample").text);
		pd_say_change(out, &lost, context);
		pd_say(out, ".\n");
		return;
	}
	for (size_t i = 0; i < PD_COUNT(leads); i++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, leads[i].id);
		if (ratio.unknown)
			continue;
		pd_say(out,
		       "The profile was stale for " PD_BOLD "%s" PD_PLAIN
		       " of the %s that clang looked at",
		       ratio.numerator ? pd_ratio_percent(&ratio).text : "none",
		       pd_counted(ratio.denominator, leads[i].noun).text);
		pd_say_change(out, &ratio, context);
		pd_say(out, ".\n");
		return;
	}
	pd_say(out, "These stats do not say how stale the profile was.\n");
}

/* The ratios of staleness are always listed, and those of recovery only if known. */
static void put_ratios(const struct pd_out *out, const struct pd_stat_sums *sums,
		       struct pd_ratio_context context)
{
	struct pd_table ratios = pd_ratio_table(out, context);
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_reported_ratio(sums, id);
		if (id <= PD_STALE_CALLSITE_SAMPLES || !ratio.unknown)
			pd_add_ratio(&ratios, &ratio, context);
	}
	for (enum pd_loss_id id = PD_FIRST_CHECK_ONLY_LOSS; id < PD_LOSS_COUNT; id++) {
		const struct pd_ratio ratio = pd_stored_ratio(sums, id);
		if (!ratio.unknown)
			pd_add_ratio(&ratios, &ratio, context);
	}
	pd_table_end(&ratios);
}

static void put_counters(const struct pd_out *out, const struct pd_stat_sums *sums)
{
	char headings[160];
	snprintf(headings, sizeof(headings), "  counter\tsum over %s",
		 pd_counted(sums->modules, "module").text);
	struct pd_table keys = { .out = out,
				 .align = sums->non_numbers.count ? "lrl" : "lr",
				 .title = "\n",
				 .caption = "Counters",
				 .is_folded = true,
				 .headings = headings };
	pd_vec_each(sum, &sums->keys) {
		if (sum->numbers)
			pd_say(begin_key(&keys, sum->key), "%s\n", pd_grouped(sum->value).text);
	}
	pd_vec_each(pair, &sums->non_numbers) {
		const struct pd_out *cells = begin_key(&keys, pair->key);
		pd_put_text(cells, pair->stored);
		pd_say(cells, "\t" PD_WARNING "not a number" PD_PLAIN "\n");
	}
	pd_table_end(&keys);
}

void pd_put_labels(const struct pd_out *out, const struct pd_stat_sums *sums)
{
	struct pd_table labels = { .out = out,
				   .align = "ll",
				   .title = "\n",
				   .caption = "Labels",
				   .headings = "  label\ttext" };
	pd_vec_each(pair, &sums->labels) {
		const struct pd_out *cells = begin_key(&labels, pair->key);
		pd_put_text(cells, pair->label);
		pd_say(cells, "\n");
	}
	pd_table_end(&labels);
}

static void put_text(const struct pd_out *out, const struct pd_stat_sums *sums,
		     struct pd_ratio_context context)
{
	if (context.module)
		pd_say(out, "%s" PD_BOLD "Module %zu" PD_PLAIN ": ", context.module > 1 ? "\n" : "",
		       context.module);
	put_verdict(out, sums, context);
	put_ratios(out, sums, context);
	pd_put_labels(out, sums);
	put_counters(out, sums);
}

static void end_stat_row(struct pd_row *row, size_t module)
{
	pd_field_file(row);
	if (module)
		pd_field_number(row, "module", module);
	pd_field_build_id(row);
	pd_row_end(row);
}

static void put_label_row(const struct pd_out *out, const struct pd_stat_pair *pair, size_t module)
{
	struct pd_row row = pd_row_begin(out, "label");
	pd_field_text(&row, "key", pair->key);
	pd_field_text(&row, "text", pair->label);
	if (!row.is_tsv) {
		end_stat_row(&row, module);
		return;
	}
	/* Only its last column tells a label of digits from a sum. */
	pd_field_file(&row);
	PD_FIELD_IF(module, pd_field_number, &row, "module", module);
	pd_field_string(&row, "kind", "label");
	pd_row_end(&row);
}

static void put_rows(const struct pd_out *out, const struct pd_stat_sums *sums,
		     struct pd_ratio_context context)
{
	const size_t module = context.module;
	pd_vec_each(sum, &sums->keys) {
		if (!sum->numbers)
			continue;
		struct pd_row row = pd_row_begin(out, "stat");
		pd_field_text(&row, "key", sum->key);
		pd_field_number(&row, "value", sum->value);
		end_stat_row(&row, module);
	}
	pd_vec_each(pair, &sums->non_numbers) {
		struct pd_row row = pd_row_begin(out, "stat");
		pd_field_text(&row, "key", pair->key);
		/* In tsv, a value that is not a number goes in the column for values. */
		if (!row.is_tsv)
			pd_field_null(&row, "value");
		pd_field_text(&row, "stored", pair->stored);
		end_stat_row(&row, module);
	}
	pd_vec_each(pair, &sums->labels)
		put_label_row(out, pair, module);
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_reported_ratio(sums, id);
		pd_put_ratio_row(out, &ratio, context);
	}
	for (enum pd_loss_id id = PD_FIRST_CHECK_ONLY_LOSS; id < PD_LOSS_COUNT; id++) {
		const struct pd_ratio ratio = pd_stored_ratio(sums, id);
		pd_put_ratio_row(out, &ratio, context);
	}
}

void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums,
		     struct pd_ratio_context context)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, sums, context);
}

struct pd_error *pd_rank_stats(struct pd_ranking *ranking, const char *path,
			       const struct pd_stat_sums *sums, struct pd_ratio_context context)
{
	const struct pd_ratio ratios[PD_RANKED_RATIOS] = {
		pd_reported_ratio(sums, PD_STALE_SAMPLES),
		pd_reported_ratio(sums, PD_STALE_FUNCTIONS), pd_stat_ratio(sums, PD_STALE_CALLSITES)
	};
	return pd_ranking_add(ranking, path, ratios, context);
}
