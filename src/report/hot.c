#include "report/hot.h"

#include "report/row.h"

static const struct pd_layout heading_layout = {
	.kind = "hot",
	.text = "{#is_time}Where the time went: {samples} sample{samples:s}{/}"
		"{^is_time}What ran most: a count of {samples} over all {#by_probes}probes{/}{^by_probes}code{/}{/}\n",
};

static const struct pd_layout function_layout = {
	.kind = "hot-function",
	.headings = "  share\tsamples\tfunction",
	.text = "  {samples/all_samples}\t{samples}\t{:bold}{function|guid}{:plain}" PD_LINE_TEXT
		"\n"
		"{#probes}  {:faint}{samples/all_samples}{:plain}\t{:faint}{samples}{:plain}\t  "
		"{#is_inlined}{function|guid}:{/}{^is_inlined}{label}{/}{index:plain}{#discriminator}.{discriminator:plain}{/}" PD_LINE_TEXT
		"\n{/}",
	.align = "rrl",
};

static void add_name(struct pd_report *report, const struct pd_hot *hot, uint32_t name)
{
	pd_fields_function(report, hot->names.names.items[name].guid,
			   hot->names.names.items[name].text);
}

static void add_spot(struct pd_report *report, const struct pd_hot *hot,
		     const struct pd_hot_spot *spot)
{
	pd_field_object(report, NULL);
	add_name(report, hot, spot->name);
	pd_field_number(report, "index", spot->location.offset);
	pd_field_number(report, "discriminator", spot->location.discriminator);
	pd_field_number(report, "samples", spot->samples);
	pd_field_number(report, "all_samples", hot->spot_samples);
	pd_fields_position(report, spot->position.file, spot->position.line, spot->position.column);
	pd_row_hide_rest(report);
	pd_field_string(report, "label", hot->by_probes ? "probe " : "line +");
	pd_field_bool(report, "is_inlined", spot->name != spot->function);
	pd_field_close(report);
}

void pd_render_hot(const struct pd_out *out, const struct pd_hot *hot)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_row_begin(&report, &heading_layout);
	pd_field_number(&report, "samples", hot->samples);
	pd_field_bool(&report, "is_time", hot->is_time);
	pd_field_bool(&report, "by_probes", hot->by_probes);
	pd_row_end(&report);
	pd_vec_each(function, &hot->functions) {
		pd_row_begin(&report, &function_layout);
		add_name(&report, hot, function->name);
		pd_field_number(&report, "samples", function->samples);
		pd_field_number(&report, "all_samples", hot->samples);
		pd_fields_position(&report, function->position.file, function->position.line, 0);
		pd_field_list(&report, "probes");
		for (size_t i = 0; i < function->spot_count; i++)
			add_spot(&report, hot, &function->spots[i]);
		pd_field_close(&report);
		pd_row_end(&report);
	}
}
