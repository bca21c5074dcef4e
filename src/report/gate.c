#include "report/gate.h"

#include "report/stats.h"

#define OUTCOME                                                                                       \
	"{?unknown}{condition} cannot be tested: {unknown}{/}"                                        \
	"{^unknown}{metric} is {#is_ratio}{value/denominator} ({value:plain}/{denominator:plain}){/}" \
	"{^is_ratio}{value}{/}, {#failed}past{/}{^failed}within{/} the limit ({condition}){/}"

static const struct pd_layout outcome_layout = {
	.kind = "gate",
	.text = "{#failed}{:bad}FAIL{/}{^failed}{:good}pass{/}{:plain}  " OUTCOME "\n"
		"{?note}      {:faint}{note}{:plain}\n{/}",
};

static const struct pd_layout message_layout = { .text = OUTCOME };

static void add_outcome(struct pd_report *report, const struct pd_layout *layout,
			const struct pd_outcome *outcome)
{
	const struct pd_ratio *value = &outcome->value;
	pd_row_begin(report, layout);
	pd_field_string(report, "condition", outcome->condition->text);
	pd_field_text(report, "metric", outcome->condition->metric);
	pd_field_string(report, "source", outcome->is_from_profile ? "profile" : "stats");
	pd_field_bool(report, "failed", pd_outcome_fails(outcome));
	pd_field_number(report, "value", value->numerator);
	pd_field_known_if(report, value->has_numerator);
	pd_field_number(report, "denominator", value->denominator);
	pd_field_known_if(report, value->has_denominator);
	pd_field_string(report, "unknown", value->unknown);
	pd_row_hide_rest(report);
	pd_field_bool(report, "is_ratio", value->name);
	pd_field_string(report, "note", pd_ratio_note(value));
	pd_row_end(report);
}

void pd_describe_outcome(struct pd_sink *sink, const struct pd_outcome *outcome)
{
	const struct pd_out out = { .sink = sink };
	PD_SCOPED(pd_report) report = { .out = &out };
	add_outcome(&report, &message_layout, outcome);
}

void pd_render_outcome(const struct pd_out *out, const struct pd_outcome *outcome)
{
	PD_SCOPED(pd_report) report = { .out = out };
	/* The report of a profile has its ratios already. */
	if (outcome->value.name && !outcome->is_from_profile)
		pd_report_ratio(&report, &outcome->value, 0);
	add_outcome(&report, &outcome_layout, outcome);
}
