#include "report/repair.h"

#include "base/bounds.h"
#include "report/output/figures.h"
#include "report/output/row.h"

void pd_render_repair(const struct pd_out *out, const struct pd_repair *repair,
		      const struct pd_staleness *remaining)
{
	pd_vec_each(name, &repair->names) {
		struct pd_row row = pd_row_begin(out, "profile-rename");
		pd_field_name(&row, "function", name->from.text);
		pd_field_name(&row, "new_name", name->to);
		pd_field_string(&row, "evidence", pd_rename_evidence_name(name->evidence));
		pd_field_hex64(&row, "guid", name->from.guid);
		pd_row_end(&row);
	}
	pd_vec_each(function, &remaining->lost_functions) {
		const struct pd_rename *rename = &function->rename;
		if (!rename->evidence)
			continue;
		struct pd_row row = pd_row_begin(out, "profile-rename-left");
		pd_fields_function(&row, function->name.guid, function->name.text);
		pd_field_name(&row, "new_name", rename->name);
		pd_field_string(&row, "evidence", pd_rename_evidence_name(rename->evidence));
		pd_field_string(&row, "reason", pd_rename_verdict_name(rename->verdict));
		pd_field_string(&row, "why", pd_why_rename_is_uncertain(rename));
		pd_field_number(&row, "lost_samples", function->lost);
		pd_field_number(&row, "candidates", rename->candidates);
		pd_row_end(&row);
	}
}

static void describe_losses(const struct pd_out *out, const struct pd_staleness *staleness)
{
	const size_t count = staleness->lost_functions.count;
	const struct pd_ratio *ratio = pd_staleness_headline(staleness);
	pd_put(out->sink, pd_counted(count, "function").text);
	if (!ratio->unknown)
		pd_put_format(out->sink, " with %s of the samples",
			      pd_percent(ratio->numerator, ratio->denominator).text);
	pd_put_format(out->sink, " %s still stale or missing: ", count == 1 ? "is" : "are");
	for (size_t i = 0; i < PD_MIN(count, PD_MAX_EXAMPLES); i++) {
		const struct pd_lost_function *function = &staleness->lost_functions.items[i];
		pd_put(out->sink, i ? ", " : "");
		pd_put_function(out, function->name.guid, function->name.text);
		pd_put(out->sink, function->is_missing ? " (missing)" : " (stale)");
	}
	if (count > PD_MAX_EXAMPLES)
		pd_put(out->sink, " and others; --check-profile -l on the result shows where");
	pd_put_char(out->sink, '\0');
}

/* The option has the linkage names whatever the style, so that it can be pasted. */
static void describe_left_alone(const struct pd_out *out, const struct pd_lost_function *function)
{
	const struct pd_out raw = { .sink = out->sink };
	const struct pd_rename *rename = &function->rename;
	const bool is_one = rename->candidates <= 1;
	pd_put(out->sink, "left ");
	pd_put_function(out, function->name.guid, function->name.text);
	pd_put(out->sink, " alone: it may be ");
	if (!is_one)
		pd_put_format(out->sink, "one of %zu functions", rename->candidates);
	else if (rename->evidence == PD_SAME_RUST_PATH)
		pd_put(out->sink, "under another hash");
	else
		pd_put_name(out, rename->name);
	pd_put_format(out->sink, " now, but %s; %s --rename=", pd_why_rename_is_uncertain(rename),
		      is_one ? "if it is, add" : "if you know which, put its linkage name after");
	if (function->name.text.size)
		pd_put_name(&raw, function->name.text);
	else
		pd_put_decimal(out->sink, function->name.guid);
	pd_put_char(out->sink, '=');
	if (is_one)
		pd_put_name(&raw, rename->name);
	pd_put_char(out->sink, '\0');
}

void pd_describe_repair(const struct pd_out *out, struct pd_sink *sink,
			const struct pd_repair *repair, const struct pd_staleness *remaining)
{
	const struct pd_out plain = { .sink = sink,
				      .demangle = out->demangle,
				      .short_names = out->short_names };
	pd_put_format(sink, "renamed %s", pd_counted(repair->names.count, "function").text);
	if (repair->sets_unique_flag)
		pd_put(sink, ", and set the flag by which clang finds the static ones");
	pd_put_char(sink, '\0');
	if (remaining->lost_functions.count)
		describe_losses(&plain, remaining);
	if (remaining->cut_names) {
		pd_put_format(
			sink,
			"no name helps %s, since rustc cuts legacy names at their first dot; compile with -Csymbol-mangling-version=v0 and record again",
			pd_counted(remaining->cut_names, "function").text);
		pd_put_char(sink, '\0');
	}
	pd_vec_each(function, &remaining->lost_functions) {
		if (function->rename.evidence)
			describe_left_alone(&plain, function);
	}
}
