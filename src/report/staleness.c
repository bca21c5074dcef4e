#include "report/staleness.h"

#include "base/bounds.h"
#include "report/stats.h"
#include "stats/gate.h"

#define SHOWN_FUNCTIONS 10
#define SHOWN_CALLS 5 /* of a function */

static const struct pd_layout profile_layout = {
	.kind = "profile",
	.text = "Profile {profile} ({form}, {#has_checksums}probe{/}{^has_checksums}line{/}-based)",
};

static const struct pd_layout function_layout = {
	.kind = "profile-function",
	.title = "\n",
	.headings = "  samples lost\town samples\tstate\tfunction",
	.text = "  {lost_samples}\t{own_samples}\t{state}{#only_inlined} inlinee{/}\t{function|guid}" PD_LINE_TEXT
		"{#rename}; perhaps renamed to {function} ({words}"
		"{#is_one_of_many}, 1 of {candidates}{/}){/}\n",
	.align = "rrll",
	.most_rows = SHOWN_FUNCTIONS,
};

static const struct pd_layout source_layout = {
	.kind = "profile-source",
	.title = "\n",
	.headings = "  samples lost\tshare\tfunctions\tsource file",
	.text = "  {lost_samples}\t{lost_samples/all_samples}\t{functions}\t{source}{^source}(not in this build, or without DWARF){/}\n",
	.align = "rrrl",
	.most_rows = SHOWN_FUNCTIONS,
};

static const struct pd_layout call_layout = {
	.kind = "profile-call",
	.title = "\nCalls that differ in stale functions:\n",
	.headings = "  samples\tstate\tcall",
	.text = "  {samples}\t{state}\t{function|guid}:{index:plain} to {callee.function|callee.guid}"
		"{#new_index}, now probe {new_index:plain}{/}" PD_LINE_TEXT
		"{#changed_after_line}; look at lines {changed_after_line:plain} to {line:plain}{/}\n",
	.align = "rll",
};

static const struct pd_layout recovery_layout = {
	.kind = "profile-calls",
	.text = "\nRecoverable: {recoverable_samples} samples in {moved} moved call{moved:s}, which clang's stale-profile matching can follow.\n"
		"Not recoverable: {lost_samples} samples in {gone} call{gone:s} that the build no longer has.\n",
};

static const struct pd_layout message_layout = {
	.text = "{count} function{count:s} with {lost/all} of the samples {#is_one}is{/}{^is_one}are{/} still stale or missing: "
		"{#worst}{+}, {/}{function|guid} ({state}{#rename}; perhaps renamed to {function}{/}){/}{#has_more} and others{/}",
};

static const struct pd_layout repair_layout = { .kind = "profile-rename" };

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

static const char *state_of(const struct pd_lost_function *function)
{
	return function->is_missing ? "missing" : "stale";
}

static void add_function(struct pd_report *report, const struct pd_lost_function *function,
			 bool has_checksums, const struct pd_frame *position)
{
	pd_row_begin(report, &function_layout);
	pd_fields_function(report, function->name.guid, function->name.text);
	pd_field_string(report, "state", state_of(function));
	pd_field_style(report, function->is_missing ? PD_BAD : PD_WARNING);
	pd_field_number(report, "lost_samples", function->lost);
	pd_field_number(report, "own_samples", function->own);
	pd_field_bool(report, "only_inlined", function->is_only_inlined);
	pd_field_hex64(report, "profile_checksum", function->profile_checksum);
	pd_field_known_if(report, has_checksums);
	pd_field_hex64(report, "build_checksum", function->build_checksum);
	pd_field_known_if(report, !function->is_missing);
	add_rename(report, &function->rename);
	if (position)
		pd_fields_position(report, position->file, position->line, 0);
	pd_row_end(report);
}

static void add_files(struct pd_report *report, const struct pd_staleness *staleness,
		      const struct pd_losses *losses)
{
	pd_vec_each(file, &losses->files) {
		pd_row_begin(report, &source_layout);
		pd_field_text(report, "source", file->file);
		pd_field_known_if(report, file->file.size);
		pd_field_number(report, "lost_samples", file->lost);
		pd_field_number(report, "all_samples",
				staleness->ratios[PD_LOSS_SAMPLES].denominator);
		pd_field_number(report, "functions", file->functions);
		pd_row_end(report);
	}
}

static void add_call(struct pd_report *report, const struct pd_lost_function *function,
		     const struct pd_mismatched_call *call)
{
	const struct pd_frame position = call->now ? call->now->position : (struct pd_frame){ 0 };
	pd_row_begin(report, &call_layout);
	pd_fields_function(report, function->name.guid, function->name.text);
	pd_field_number(report, "index", call->index);
	pd_field_object(report, "callee");
	pd_fields_function(report, call->callee.guid, call->callee.text);
	pd_field_close(report);
	pd_field_number(report, "samples", call->samples);
	pd_field_string(report, "state", call->now ? "moved" : "gone");
	pd_field_style(report, call->now ? PD_WARNING : PD_BAD);
	pd_field_number(report, "new_index", call->now ? call->now->index : 0);
	pd_field_known_if(report, call->now);
	pd_fields_position(report, position.file, position.line, position.column);
	pd_field_number(report, "changed_after_line", call->kept_line);
	pd_field_known_if(report, call->kept_line && call->kept_line <= position.line);
	pd_row_end(report);
}

static void add_calls(struct pd_report *report, const struct pd_staleness *staleness,
		      const struct pd_losses *losses)
{
	size_t counts[2] = { 0 }, functions = 0, in_function = 0;
	pd_u128 samples[2] = { 0 };
	pd_vec_each(call, &losses->calls) {
		const bool is_first =
			call == losses->calls.items || call[-1].function != call->function;
		functions += is_first;
		in_function = is_first ? 1 : in_function + 1;
		counts[!call->now]++;
		samples[!call->now] += call->samples;
		if (report->out->format != PD_TEXT ||
		    (functions <= SHOWN_FUNCTIONS && in_function <= SHOWN_CALLS))
			add_call(report, &staleness->lost_functions.items[call->function], call);
	}
	if (!losses->calls.count)
		return;
	pd_row_begin(report, &recovery_layout);
	pd_field_number(report, "moved", counts[0]);
	pd_field_number(report, "recoverable_samples", samples[0]);
	pd_field_number(report, "gone", counts[1]);
	pd_field_number(report, "lost_samples", samples[1]);
	pd_row_end(report);
}

static const struct pd_layout stats_layout = {
	.text = "\nThe build's own stats give stale-samples as {numerator/denominator} ({numerator} of {denominator}).\n"
		"They differ because clang counts a function once in each module that compiles it, where the linker\n"
		"keeps one copy or none, or else because the build used another profile.\n",
};

static bool differs(const struct pd_ratio *clangs, const struct pd_ratio *ours)
{
	return !clangs->unknown && clangs->denominator && !ours->unknown &&
	       pd_compare_fractions(clangs->numerator, clangs->denominator, ours->numerator,
				    ours->denominator);
}

void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter,
			 const struct pd_losses *losses, const struct pd_stat_sums *stats)
{
	PD_SCOPED(pd_report) report = { .out = out };
	const struct pd_ratio clangs =
		stats ? pd_stat_ratio(stats, PD_STALE_SAMPLES) : (struct pd_ratio){ 0 };
	const bool stats_differ = differs(&clangs, &staleness->ratios[PD_LOSS_STALE_SAMPLES]);
	pd_row_begin(&report, &profile_layout);
	pd_field_string(&report, "profile", profile_path);
	pd_field_string(&report, "form", pd_profile_form_name(staleness->form));
	pd_field_bool(&report, "has_checksums", staleness->has_checksums);
	pd_field_bool(&report, "inlinees_checked", staleness->checks_inlinees);
	pd_field_bool(&report, "stats_differ", stats_differ);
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
		add_function(&report, function, staleness->has_checksums,
			     losses ? &losses->positions
					       .items[function - staleness->lost_functions.items]
				    : NULL);
	}
	if (losses) {
		add_files(&report, staleness, losses);
		add_calls(&report, staleness, losses);
	}
	if (stats_differ) {
		pd_row_begin(&report, &stats_layout);
		pd_field_number(&report, "numerator", clangs.numerator);
		pd_field_number(&report, "denominator", clangs.denominator);
		pd_row_end(&report);
	}
	if (moved)
		pd_report_say(
			&report,
			"\nThe .__uniq. number of %zu function%s changed. It is a hash of the source path as typed:\ncompile with the same paths as the profiled build, or rewrite the profile with --fix-profile.\n",
			moved, pd_plural(moved));
	if (!staleness->has_checksums)
		pd_report_say(
			&report,
			"\nA line-based profile has no checksums, so only missing functions can be found. To find changed\nones, build with it and -mllvm -persist-profile-staleness, and gate on stale-callsites.\n");
	if (!staleness->checks_inlinees)
		pd_report_say(&report,
			      "Inlinees were not checked: the build has no DWARF to name them.\n");
}

void pd_describe_losses(const struct pd_out *out, struct pd_sink *sink,
			const struct pd_staleness *staleness)
{
	const struct pd_out plain = { .sink = sink,
				      .demangle = out->demangle,
				      .short_names = out->short_names };
	const size_t count = staleness->lost_functions.count;
	const struct pd_ratio *ratio =
		&staleness->ratios[staleness->has_checksums ? PD_LOSS_SAMPLES
							    : PD_LOSS_MISSING_SAMPLES];
	PD_SCOPED(pd_report) report = { .out = &plain };
	pd_row_begin(&report, &message_layout);
	pd_field_number(&report, "count", count);
	pd_field_bool(&report, "is_one", count == 1);
	pd_field_bool(&report, "has_more", count > PD_MAX_EXAMPLES);
	pd_field_number(&report, "lost", ratio->numerator);
	pd_field_number(&report, "all", ratio->denominator);
	pd_field_list(&report, "worst");
	for (size_t i = 0; i < PD_MIN(count, PD_MAX_EXAMPLES); i++) {
		const struct pd_lost_function *function = &staleness->lost_functions.items[i];
		pd_field_object(&report, NULL);
		pd_fields_function(&report, function->name.guid, function->name.text);
		pd_field_string(&report, "state", state_of(function));
		add_rename(&report, &function->rename);
		pd_field_close(&report);
	}
	pd_field_close(&report);
	pd_row_end(&report);
}

void pd_render_repair(const struct pd_out *out, const struct pd_repair *repair)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_vec_each(name, &repair->names) {
		pd_row_begin(&report, &repair_layout);
		pd_field_name(&report, "function", name->from);
		pd_field_name(&report, "new_name", name->to);
		pd_field_string(
			&report, "evidence",
			pd_rename_evidence_name(name->is_moved ? PD_SAME_STEM : PD_SAME_CHECKSUM));
		pd_row_end(&report);
	}
}
