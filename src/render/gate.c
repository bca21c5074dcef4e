#include "render/gate.h"

#include "render/function.h"
#include "render/stats.h"
#include "render/table.h"

#define MOST_ROWS 20

static void put_measurement(struct pd_sink *sink, const struct pd_outcome *outcome)
{
	const struct pd_ratio *value = &outcome->value;
	if (value->unknown) {
		pd_put(sink, " cannot be tested: ");
		pd_put(sink, value->unknown);
		return;
	}
	pd_put(sink, outcome->holds ? " holds: it is " : " does not hold: it is ");
	pd_put_decimal128(sink, value->numerator);
	if (!value->name)
		return;
	pd_put_char(sink, '/');
	pd_put_decimal128(sink, value->denominator);
	pd_put(sink, " (");
	pd_put_percent(sink, value->numerator, value->denominator);
	pd_put_char(sink, ')');
}

void pd_describe_outcome(struct pd_sink *sink, const struct pd_outcome *outcome)
{
	pd_put(sink, outcome->condition->text);
	put_measurement(sink, outcome);
}

static void outcome_as_json(const struct pd_out *out, const struct pd_outcome *outcome)
{
	const struct pd_ratio *value = &outcome->value;
	struct pd_json json = pd_json_begin(out, "gate");
	pd_json_string(&json, "condition", outcome->condition->text);
	pd_json_text(&json, "metric", outcome->condition->metric);
	pd_json_string(&json, "source", outcome->is_from_profile ? "profile" : "stats");
	pd_json_bool(&json, "failed", pd_outcome_fails(outcome));
	pd_json_number_or_null(&json, "value", value->has_numerator, value->numerator);
	pd_json_number_or_null(&json, "denominator", value->has_denominator, value->denominator);
	pd_json_string(&json, "unknown", value->unknown);
	pd_json_end(&json);
}

void pd_render_outcome(const struct pd_out *out, const struct pd_outcome *outcome)
{
	if (out->format == PD_JSON) {
		outcome_as_json(out, outcome);
		return;
	}
	const bool fails = pd_outcome_fails(outcome);
	pd_put_styled(out, fails ? PD_BAD : PD_GOOD, fails ? "FAIL" : "pass");
	pd_put_spaces(out->sink, 2);
	pd_put_text(out, pd_bytes_of(outcome->condition->text));
	put_measurement(out->sink, outcome);
	pd_put_char(out->sink, '\n');
}

static void checksum_or_null(struct pd_json *json, const char *key, bool has, uint64_t value)
{
	if (has)
		pd_json_hex64(json, key, value);
	else
		pd_json_null(json, key);
}

static void lost_function_as_json(const struct pd_out *out, const struct pd_lost_function *function,
				  bool has_checksums)
{
	struct pd_json json = pd_json_begin(out, "profile-function");
	pd_json_guid_and_name(&json, function->name.text, function->name.guid);
	pd_json_string(&json, "state", function->is_missing ? "missing" : "stale");
	pd_json_number(&json, "lost_samples", function->lost);
	pd_json_number(&json, "own_samples", function->own);
	pd_json_bool(&json, "only_inlined", function->is_only_inlined);
	checksum_or_null(&json, "profile_checksum", has_checksums, function->profile_checksum);
	checksum_or_null(&json, "build_checksum", !function->is_missing, function->build_checksum);
	if (function->rename.evidence) {
		pd_json_open(&json, "rename", '{');
		pd_json_name(&json, "function", function->rename.name);
		pd_json_string(&json, "evidence",
			       pd_rename_evidence_name(function->rename.evidence));
		pd_json_number(&json, "candidates", function->rename.candidates);
		pd_json_close(&json, '}');
	} else {
		pd_json_null(&json, "rename");
	}
	pd_json_end(&json);
}

static void staleness_as_json(const struct pd_out *out, const char *profile_path,
			      const struct pd_staleness *staleness, const struct pd_filter *filter)
{
	struct pd_json json = pd_json_begin(out, "profile");
	pd_json_string(&json, "profile", profile_path);
	pd_json_string(&json, "form", pd_profile_form_name(staleness->form));
	pd_json_bool(&json, "has_checksums", staleness->has_checksums);
	pd_json_bool(&json, "inlinees_checked", staleness->checks_inlinees);
	pd_json_end(&json);
	for (size_t i = 0; i < PD_LOSS_COUNT; i++)
		pd_json_ratio(out, &staleness->ratios[i], 0);
	pd_vec_each(function, &staleness->lost_functions) {
		if (pd_filter_has(filter, function->name.guid))
			lost_function_as_json(out, function, staleness->has_checksums);
	}
}

static void put_losses(const struct pd_out *out, const struct pd_staleness *staleness)
{
	PD_SCOPED(pd_table) table = pd_table_make(out, "lrlrrl");
	for (size_t i = 0; i < PD_LOSS_COUNT; i++) {
		const struct pd_ratio *ratio = &staleness->ratios[i];
		if (!ratio->has_numerator || (ratio->unknown && i == PD_LOSS_STALE_INLINEES))
			continue;
		pd_table_format(&table, PD_PLAIN, "%s", ratio->name);
		pd_table_count(&table, PD_PLAIN, ratio->numerator);
		pd_table_format(&table, PD_FAINT, "of");
		pd_table_count(&table, PD_PLAIN, ratio->denominator);
		const struct pd_out *cell = pd_table_cell(
			&table, ratio->numerator || ratio->unknown ? PD_WARNING : PD_GOOD);
		if (ratio->unknown)
			pd_put(cell->sink, "unknown");
		else
			pd_put_percent(cell->sink, ratio->numerator, ratio->denominator);
		pd_table_format(&table, PD_PLAIN, "%s", ratio->unknown ? ratio->unknown : "");
	}
	pd_table_put(&table, out, 2);
}

static void put_rename(const struct pd_out *out, const struct pd_rename *rename)
{
	pd_put(out->sink, "; perhaps renamed to ");
	pd_put_name(out, rename->name);
	pd_put(out->sink,
	       rename->evidence == PD_SAME_STEM ? " (another .__uniq. number" : " (same checksum");
	if (rename->candidates > 1)
		pd_put_format(out->sink, ", 1 of %zu", rename->candidates);
	pd_put_char(out->sink, ')');
}

static void add_lost_function(struct pd_table *table, const struct pd_lost_function *function)
{
	pd_table_count(table, PD_PLAIN, function->lost);
	pd_table_count(table, PD_PLAIN, function->own);
	pd_table_format(table, function->is_missing ? PD_BAD : PD_WARNING, "%s%s",
			function->is_missing ? "missing" : "stale",
			function->is_only_inlined ? " inlinee" : "");
	const struct pd_out *cell = pd_table_cell(table, PD_PLAIN);
	pd_put_name_or_guid(cell, function->name.text, function->name.guid);
	if (function->rename.evidence)
		put_rename(cell, &function->rename);
}

static void put_lost_functions(const struct pd_out *out, const struct pd_staleness *staleness,
			       const struct pd_filter *filter)
{
	PD_SCOPED(pd_table) table = pd_table_make(out, "rrll");
	static const char *const headings[] = { "samples lost", "own samples", "state",
						"function" };
	for (size_t i = 0; i < PD_COUNT(headings); i++)
		pd_table_format(&table, PD_BOLD, "%s", headings[i]);
	size_t rows = 0, moved = 0;
	pd_vec_each(function, &staleness->lost_functions) {
		if (!pd_filter_has(filter, function->name.guid))
			continue;
		moved += function->rename.evidence == PD_SAME_STEM;
		if (rows++ < MOST_ROWS)
			add_lost_function(&table, function);
	}
	if (!rows)
		return;
	pd_put_char(out->sink, '\n');
	pd_table_put(&table, out, 2);
	if (rows > MOST_ROWS)
		pd_put_format(out->sink, "  and %zu more, which --format=json lists\n",
			      rows - MOST_ROWS);
	if (moved)
		pd_put_format(
			out->sink,
			"\nThe .__uniq. number of %zu function%s changed. It is a hash of the source path as typed:\ncompile with the same paths as the profiled build.\n",
			moved, pd_plural(moved));
}

void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter)
{
	if (out->format == PD_JSON) {
		staleness_as_json(out, profile_path, staleness, filter);
		return;
	}
	pd_put(out->sink, "Profile ");
	pd_put_text(out, pd_bytes_of(profile_path));
	pd_put_format(out->sink, " (%s, %s)\n", pd_profile_form_name(staleness->form),
		      staleness->has_checksums ? "probe-based" : "line-based");
	put_losses(out, staleness);
	put_lost_functions(out, staleness, filter);
	if (!staleness->has_checksums)
		pd_put(out->sink,
		       "\nA line-based profile has no checksums, so only missing functions can be found. To find changed\nones, build with it and -mllvm -persist-profile-staleness, and gate on stale-callsites.\n");
	if (!staleness->checks_inlinees)
		pd_put(out->sink,
		       "Inlinees were not checked: the build has no DWARF to name them.\n");
}
