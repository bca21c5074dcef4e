#include "render/stats.h"

#include "render/json.h"
#include "render/table.h"

/* `stored` is NULL for a sum, and otherwise a value that is not a number. */
static void put_record(const struct pd_out *out, struct pd_bytes key, pd_u128 sum,
		       const struct pd_bytes *stored, size_t module)
{
	if (out->format == PD_JSON) {
		struct pd_json json = pd_json_begin(out, "stat");
		pd_json_text(&json, "key", key);
		pd_json_number_or_null(&json, "value", !stored, sum);
		if (stored)
			pd_json_text(&json, "stored", *stored);
		if (module)
			pd_json_number(&json, "module", module);
		pd_json_end(&json);
		return;
	}
	pd_put_text(out, key);
	pd_put_char(out->sink, '\t');
	if (stored)
		pd_put_text(out, *stored);
	else
		pd_put_decimal128(out->sink, sum);
	pd_tsv_file(out);
	if (module) {
		pd_put_char(out->sink, '\t');
		pd_put_decimal(out->sink, module);
	}
	pd_put_char(out->sink, '\n');
}

void pd_json_ratio(const struct pd_out *out, const struct pd_ratio *ratio, size_t module)
{
	if (!ratio->has_numerator)
		return;
	struct pd_json json = pd_json_begin(out, "ratio");
	pd_json_string(&json, "name", ratio->name);
	pd_json_number(&json, "numerator", ratio->numerator);
	pd_json_number_or_null(&json, "denominator", ratio->has_denominator, ratio->denominator);
	if (module)
		pd_json_number(&json, "module", module);
	pd_json_end(&json);
}

static void put_keys(const struct pd_out *out, const struct pd_stat_sums *sums)
{
	PD_SCOPED(pd_table) table = pd_table_make(out, "lrl");
	pd_vec_each(sum, &sums->keys) {
		if (!sum->numbers)
			continue;
		pd_put_text(pd_table_cell(&table, PD_PLAIN), sum->key);
		pd_table_count(&table, PD_PLAIN, sum->value);
		pd_table_cell(&table, PD_PLAIN);
	}
	pd_vec_each(pair, &sums->oddities) {
		pd_put_text(pd_table_cell(&table, PD_PLAIN), pair->key);
		pd_put_text(pd_table_cell(&table, PD_PLAIN), pair->stored);
		pd_table_format(&table, PD_WARNING, "not a number");
	}
	pd_table_put(&table, out, 2);
}

static void add_ratio(struct pd_table *table, const struct pd_ratio *ratio)
{
	pd_table_format(table, PD_PLAIN, "%s", ratio->name);
	if (ratio->unknown) {
		pd_table_format(table, PD_WARNING, "unknown");
		pd_table_format(table, PD_FAINT, "%s", ratio->unknown);
		return;
	}
	pd_put_percent(pd_table_cell(table, PD_BOLD)->sink, ratio->numerator, ratio->denominator);
	struct pd_sink *counts = pd_table_cell(table, PD_PLAIN)->sink;
	pd_put_grouped(counts, ratio->numerator);
	pd_put(counts, " of ");
	pd_put_grouped(counts, ratio->denominator);
}

static void put_text(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
	pd_put_style(out, PD_BOLD);
	if (module)
		pd_put_format(out->sink, "%sModule %zu", module > 1 ? "\n" : "", module);
	else
		pd_put_format(out->sink, "Sums over %zu module%s", (size_t)sums->modules,
			      pd_plural(sums->modules));
	pd_put_style(out, PD_PLAIN);
	pd_put_char(out->sink, '\n');
	put_keys(out, sums);

	PD_SCOPED(pd_table) table = pd_table_make(out, "lrl");
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, id);
		if (id <= PD_STALE_CALLSITE_SAMPLES || (ratio.has_numerator && !ratio.unknown))
			add_ratio(&table, &ratio);
	}
	pd_put_char(out->sink, '\n');
	pd_table_put(&table, out, 2);
}

void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
	if (out->format == PD_TEXT) {
		put_text(out, sums, module);
		return;
	}
	pd_vec_each(sum, &sums->keys) {
		if (sum->numbers)
			put_record(out, sum->key, sum->value, NULL, module);
	}
	pd_vec_each(pair, &sums->oddities)
		put_record(out, pair->key, 0, &pair->stored, module);
	for (enum pd_ratio_id id = 0; out->format == PD_JSON && id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, id);
		pd_json_ratio(out, &ratio, module);
	}
}
