#include "report/stats.h"

static const struct pd_layout title_layout = {
	.text = "{:bold}{#module}{#follows}\n{/}Module {module:plain}{/}"
		"{^module}Sums over {modules} module{modules:s}{/}{:plain}\n",
};

static const struct pd_layout stat_layout = {
	.kind = "stat",
	.tsv = "{key}\t{value|stored}\t{file}{#module}\t{module}{/}\n",
	.text = "  {key}\t{value|stored}\t{?stored}{:warning}not a number{:plain}{/}\n",
	.align = "lrl",
};

static const struct pd_layout ratio_layout = { .kind = "ratio" };

static const struct pd_layout share_layout = {
	.title = "\n",
	.text = "  {name}\t{?unknown}{:warning}unknown{:plain}\t{:faint}{unknown}{:plain}{/}"
		"{^unknown}{:bold}{numerator/denominator}{:plain}\t{numerator} of {denominator}{/}\n"
		"{?note}    {:faint}{note}{:plain}\n{/}",
	.align = "lrl",
};

static void add_module(struct pd_report *report, size_t module)
{
	if (module)
		pd_field_number(report, "module", module);
}

static void add_ratio(struct pd_report *report, const struct pd_layout *layout,
		      const struct pd_ratio *ratio, size_t module)
{
	pd_row_begin(report, layout);
	pd_field_string(report, "name", ratio->name);
	pd_field_number(report, "numerator", ratio->numerator);
	pd_field_number(report, "denominator", ratio->denominator);
	pd_field_known_if(report, ratio->has_denominator);
	add_module(report, module);
	if (pd_ratio_note(ratio))
		pd_field_string(report, "note", pd_ratio_note(ratio));
	pd_row_hide_rest(report);
	pd_field_string(report, "unknown", ratio->unknown);
	pd_row_end(report);
}

void pd_report_ratio(struct pd_report *report, const struct pd_ratio *ratio, size_t module)
{
	if (ratio->has_numerator)
		add_ratio(report, &ratio_layout, ratio, module);
}

void pd_report_share(struct pd_report *report, const struct pd_ratio *ratio)
{
	add_ratio(report, &share_layout, ratio, 0);
}

void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_row_begin(&report, &title_layout);
	add_module(&report, module);
	pd_field_number(&report, "modules", sums->modules);
	pd_field_bool(&report, "follows", module > 1);
	pd_row_end(&report);

	pd_vec_each(sum, &sums->keys) {
		if (!sum->numbers)
			continue;
		pd_row_begin(&report, &stat_layout);
		pd_field_text(&report, "key", sum->key);
		pd_field_number(&report, "value", sum->value);
		add_module(&report, module);
		pd_row_end(&report);
	}
	pd_vec_each(pair, &sums->non_numbers) {
		pd_row_begin(&report, &stat_layout);
		pd_field_text(&report, "key", pair->key);
		pd_field_null(&report, "value");
		pd_field_text(&report, "stored", pair->stored);
		add_module(&report, module);
		pd_row_end(&report);
	}
	for (enum pd_ratio_id id = 0; id < PD_RATIO_COUNT; id++) {
		const struct pd_ratio ratio = pd_stat_ratio(sums, id);
		pd_report_ratio(&report, &ratio, module);
		if (id <= PD_STALE_CALLSITE_SAMPLES || (ratio.has_numerator && !ratio.unknown))
			pd_report_share(&report, &ratio);
	}
}
