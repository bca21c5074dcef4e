#include "report/stats.h"

#include "report/output/row.h"
#include "report/ratios.h"

/* Starts the row of a key, up to its value. */
static const struct pd_out *begin_key(struct pd_table *table, struct pd_bytes key)
{
	const struct pd_out *cells = pd_table_row(table);
	pd_say(cells, "  ");
	pd_put_text(cells, key);
	pd_say(cells, "\t");
	return cells;
}

static void put_text(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
	if (module)
		pd_say(out, PD_BOLD "%sModule %zu" PD_PLAIN "\n", module > 1 ? "\n" : "", module);
	else
		pd_say(out, PD_BOLD "Sums over %s" PD_PLAIN "\n",
		       pd_counted(sums->modules, "module").text);

	struct pd_table keys = { .out = out, .align = "lrl" };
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

	/* The ratios of staleness are always listed, and those of recovery only if known. */
	struct pd_table ratios = pd_ratio_table(out);
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, id);
		if (id <= PD_STALE_CALLSITE_SAMPLES || !ratio.unknown)
			pd_add_ratio(&ratios, &ratio);
	}
	pd_table_end(&ratios);
}

static void end_stat_row(struct pd_row *row, size_t module)
{
	pd_field_file(row);
	if (module)
		pd_field_number(row, "module", module);
	pd_row_end(row);
}

static void put_rows(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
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
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, id);
		pd_put_ratio_row(out, &ratio, module);
	}
}

void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, sums, module);
}
