#include "render/gate.h"

#include "render/stats.h"

#define SHOWN_FUNCTIONS 10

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

static const struct pd_layout profile_layout = {
	.kind = "profile",
	.text = "Profile {profile} ({form}, {#has_checksums}probe{/}{^has_checksums}line{/}-based)",
};

static const struct pd_layout function_layout = {
	.kind = "profile-function",
	.title = "\n",
	.headings = "  samples lost\town samples\tstate\tfunction",
	.text = "  {lost_samples}\t{own_samples}\t{state}{#only_inlined} inlinee{/}\t{function|guid}"
		"{#rename}; perhaps renamed to {function} ({words}"
		"{#is_one_of_many}, 1 of {candidates}{/}){/}\n",
	.align = "rrll",
	.most_rows = SHOWN_FUNCTIONS,
};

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

static void add_rename(struct pd_report *report, const struct pd_rename *rename)
{
	if (!rename->evidence) {
		pd_field_null(report, "rename");
		return;
	}
	pd_field_object(report, "rename");
	pd_field_name(report, "function", rename->name);
	pd_field_string(report, "evidence", pd_rename_evidence_name(rename->evidence));
	pd_field_number(report, "candidates", rename->candidates);
	pd_row_hide_rest(report);
	pd_field_string(report, "words",
			rename->evidence == PD_SAME_STEM ? "another .__uniq. number"
							 : "same checksum");
	pd_field_bool(report, "is_one_of_many", rename->candidates > 1);
	pd_field_close(report);
}

static void add_function(struct pd_report *report, const struct pd_lost_function *function,
			 bool has_checksums)
{
	pd_row_begin(report, &function_layout);
	pd_fields_function(report, function->name.guid, function->name.text);
	pd_field_string(report, "state", function->is_missing ? "missing" : "stale");
	pd_field_style(report, function->is_missing ? PD_BAD : PD_WARNING);
	pd_field_number(report, "lost_samples", function->lost);
	pd_field_number(report, "own_samples", function->own);
	pd_field_bool(report, "only_inlined", function->is_only_inlined);
	pd_field_hex64(report, "profile_checksum", function->profile_checksum);
	pd_field_known_if(report, has_checksums);
	pd_field_hex64(report, "build_checksum", function->build_checksum);
	pd_field_known_if(report, !function->is_missing);
	add_rename(report, &function->rename);
	pd_row_end(report);
}

void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_row_begin(&report, &profile_layout);
	pd_field_string(&report, "profile", profile_path);
	pd_field_string(&report, "form", pd_profile_form_name(staleness->form));
	pd_field_bool(&report, "has_checksums", staleness->has_checksums);
	pd_field_bool(&report, "inlinees_checked", staleness->checks_inlinees);
	pd_row_end(&report);
	for (size_t i = 0; i < PD_LOSS_COUNT; i++) {
		const struct pd_ratio *ratio = &staleness->ratios[i];
		pd_report_ratio(&report, ratio, 0);
		if (ratio->has_numerator && !(ratio->unknown && i == PD_LOSS_STALE_INLINEES))
			pd_report_share(&report, ratio);
	}
	size_t moved = 0;
	pd_vec_each(function, &staleness->lost_functions) {
		if (!pd_filter_has(filter, function->name.guid))
			continue;
		moved += function->rename.evidence == PD_SAME_STEM;
		add_function(&report, function, staleness->has_checksums);
	}
	if (moved)
		pd_report_say(
			&report,
			"\nThe .__uniq. number of %zu function%s changed. It is a hash of the source path as typed:\ncompile with the same paths as the profiled build.\n",
			moved, pd_plural(moved));
	if (!staleness->has_checksums)
		pd_report_say(
			&report,
			"\nA line-based profile has no checksums, so only missing functions can be found. To find changed\nones, build with it and -mllvm -persist-profile-staleness, and gate on stale-callsites.\n");
	if (!staleness->checks_inlinees)
		pd_report_say(&report,
			      "Inlinees were not checked: the build has no DWARF to name them.\n");
}
