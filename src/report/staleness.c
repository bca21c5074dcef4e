#include "report/staleness.h"

#include "base/bounds.h"
#include "object/names/rust.h"
#include "report/output/position.h"
#include "stats/gate.h"

/* What both forms of the report are made from. */
struct staleness_report {
	const struct pd_out *out;
	const char *profile_path;
	const struct pd_staleness *staleness;
	const struct pd_filter *filter;
	const struct pd_losses *losses; /* or NULL */
	struct pd_ratio_context context;
	struct pd_ratio stored; /* stale-samples, as clang stored it in the build's .llvm_stats */
	bool stats_differ;	/* `stored` is not the ratio that the profile gives */
};

/* The calls that differ in stale functions. A moved call is still there, at another probe. */
struct call_totals {
	size_t moved, gone;
	pd_u128 moved_samples, gone_samples;
};

static struct call_totals total_calls(const struct pd_losses *losses)
{
	struct call_totals totals = { 0 };
	pd_vec_each(call, &losses->calls) {
		*(call->now ? &totals.moved : &totals.gone) += 1;
		*(call->now ? &totals.moved_samples : &totals.gone_samples) += call->samples;
	}
	return totals;
}

static pd_u128 all_samples(const struct staleness_report *report)
{
	return report->staleness->ratios[PD_LOSS_MISSING_SAMPLES].denominator;
}

static const char *state_of(const struct pd_lost_function *function)
{
	return function->is_missing ? "missing" : "stale";
}

static const struct pd_frame *function_position(const struct staleness_report *report,
						const struct pd_lost_function *function)
{
	return &report->losses->positions.items[function - report->staleness->lost_functions.items];
}

static struct pd_frame call_position(const struct pd_mismatched_call *call)
{
	return call->now ? call->now->position : (struct pd_frame){ 0 };
}

/* Whether the edit is known to lie between the last unchanged call and this one. */
static bool locates_change(const struct pd_mismatched_call *call)
{
	return call->kept_line && call->kept_line <= call_position(call).line;
}

static void put_rename(const struct pd_out *cells, const struct pd_rename *rename)
{
	static const char *const evidence[] = { [PD_SAME_STEM] = "another .__uniq. number",
						[PD_SAME_RUST_PATH] = "another Rust hash",
						[PD_SAME_CHECKSUM] = "same checksum",
						[PD_SAME_CALL] = "called in its place" };
	/*
	 * A short name lacks the .__uniq. number, so the new name would look the same as the old.
	 */
	if (rename->evidence == PD_SAME_STEM && cells->short_names) {
		pd_say(cells, "; its source path seems to have changed");
		return;
	}
	if (rename->evidence == PD_SAME_RUST_PATH && cells->short_names) {
		pd_say(cells, "; its Rust hash has changed");
		return;
	}
	pd_say(cells, "; perhaps renamed to ");
	pd_put_name(cells, rename->name);
	pd_say(cells, " (%s", evidence[rename->evidence]);
	if (rename->candidates > 1)
		pd_say(cells, ", 1 of %s", pd_grouped(rename->candidates).text);
	pd_say(cells, ")");
}

static void put_lost_function(const struct pd_out *cells, const struct staleness_report *report,
			      const struct pd_lost_function *function)
{
	pd_say(cells, "  %s\t", pd_grouped(function->lost).text);
	pd_put_share(cells, function->lost, all_samples(report),
		     report->staleness->lost_functions.items->lost);
	pd_say(cells, "\t%s\t%s%s" PD_PLAIN "%s", pd_grouped(function->own).text,
	       function->is_missing ? PD_BAD : PD_WARNING, state_of(function),
	       function->is_only_inlined ? " inlinee\t" : "\t");
	pd_put_function(cells, function->name.guid, function->name.text);
	if (report->losses)
		pd_put_source_line(cells, function_position(report, function));
	if (function->rename.evidence)
		put_rename(cells, &function->rename);
	pd_say(cells, "\n");
}

static void put_lost_functions(const struct staleness_report *report)
{
	struct pd_table table = { .out = report->out,
				  .align = "rrrll",
				  .title = "\n",
				  .caption = "Functions that lose the most",
				  .headings = "  samples lost\tshare\town samples\tstate\tfunction",
				  .max_rows = pd_row_limit(report->out, PD_MAX_SHOWN_LOSSES) };
	pd_vec_each(function, &report->staleness->lost_functions) {
		if (!pd_filter_has(report->filter, function->name.guid))
			continue;
		const struct pd_out *cells = pd_table_row(&table);
		if (cells)
			put_lost_function(cells, report, function);
	}
	pd_table_end(&table);
}

static void put_source_files(const struct staleness_report *report)
{
	struct pd_table table = { .out = report->out,
				  .align = "rrrl",
				  .title = "\n",
				  .headings = "  samples lost\tshare\tfunctions\tsource file",
				  .caption = "Source files that lose the most",
				  .max_rows = pd_row_limit(report->out, PD_MAX_SHOWN_LOSSES) };
	pd_vec_each(file, &report->losses->files) {
		const struct pd_out *cells = pd_table_row(&table);
		if (!cells)
			continue;
		pd_say(cells, "  %s\t", pd_grouped(file->lost).text);
		pd_put_share(cells, file->lost, all_samples(report),
			     report->losses->files.items->lost);
		pd_say(cells, "\t%s\t", pd_grouped(file->functions).text);
		pd_put_source_file(cells, &file->position);
		pd_put(cells->sink,
		       file->position.file.size ? "\n" : "(not in this build, or without DWARF)\n");
	}
	pd_table_end(&table);
}

static void put_call(const struct pd_out *cells, const struct pd_lost_function *function,
		     const struct pd_mismatched_call *call)
{
	const struct pd_frame position = call_position(call);
	pd_say(cells, "  %s\t%s" PD_PLAIN "\t", pd_grouped(call->samples).text,
	       call->now ? PD_WARNING "moved" : PD_BAD "gone");
	pd_put_function(cells, function->name.guid, function->name.text);
	pd_say(cells, ":%u to ", call->index);
	pd_put_function(cells, call->callee.guid, call->callee.text);
	if (call->now && call->now->index)
		pd_put_labelled(cells->sink, ", now probe ", call->now->index);
	pd_put_source_line(cells, &position);
	if (locates_change(call))
		pd_say(cells, "; look at lines %u to %u", call->kept_line, position.line);
	pd_say(cells, "\n");
}

/* Lists the first calls of the first functions, and sums up all of them. */
static void put_calls(const struct staleness_report *report)
{
	const struct pd_losses *losses = report->losses;
	if (!losses->calls.count)
		return;
	struct pd_table table = { .out = report->out,
				  .align = "rll",
				  .title = "\nCalls that differ in stale functions:\n",
				  .caption = "Calls that differ in stale functions",
				  .is_folded = true,
				  .headings = "  samples\tstate\tcall" };
	const size_t limit = pd_row_limit(report->out, PD_MAX_SHOWN_LOSSES);
	size_t functions = 0, in_function = 0;
	pd_vec_each(call, &losses->calls) {
		if (call == losses->calls.items || call[-1].function != call->function) {
			functions++;
			in_function = 0;
		}
		if (functions <= limit && (in_function++ < PD_MAX_SHOWN_CALLS || limit == SIZE_MAX))
			put_call(pd_table_row(&table),
				 &report->staleness->lost_functions.items[call->function], call);
	}
	pd_table_end(&table);
	const struct call_totals totals = total_calls(losses);
	pd_say(report->out,
	       "\nRecoverable: %s samples in %s, which clang's stale-profile matching can follow.\n"
	       "Not recoverable: %s samples in %s that the build no longer has.\n",
	       pd_grouped(totals.moved_samples).text, pd_counted(totals.moved, "moved call").text,
	       pd_grouped(totals.gone_samples).text, pd_counted(totals.gone, "call").text);
}

struct renamed {
	size_t functions;
	pd_u128 samples;
};

static struct renamed renamed_by(const struct staleness_report *report,
				 enum pd_rename_evidence evidence)
{
	struct renamed renamed = { 0 };
	pd_vec_each(function, &report->staleness->lost_functions) {
		if (function->rename.evidence == evidence &&
		    pd_filter_has(report->filter, function->name.guid)) {
			renamed.functions++;
			renamed.samples += function->lost;
		}
	}
	return renamed;
}

static bool has_rust_function(const struct pd_profile *profile)
{
	pd_vec_each(name, &profile->names) {
		if (pd_is_rust_name(name->text))
			return true;
	}
	return false;
}

static void put_advice(const struct staleness_report *report)
{
	const struct pd_staleness *staleness = report->staleness;
	const struct pd_out *out = report->out;
	if (staleness->recovered)
		pd_say(out,
		       "\nClang recovered %s samples of renamed functions, so the ratios do not count them as lost.\n",
		       pd_grouped(staleness->recovered).text);
	if (staleness->recovered_but_listed)
		pd_say(out,
		       "Its stats do not say of which functions, so the lists still have %s of them.\n",
		       pd_grouped(staleness->recovered_but_listed).text);
	if (report->stats_differ)
		pd_say(out,
		       "\nThe build's own stats give stale-samples as %s (%s of %s).\n"
		       "They differ because clang counts a function once in each module that compiles it, where the linker\n"
		       "may keep one copy or none, leaves out bodies that are there only to be inlined, such as those of\n"
		       "std::string, and counts those that it recovered; or else the build used another profile.\n",
		       pd_ratio_percent(&report->stored).text,
		       pd_grouped(report->stored.numerator).text,
		       pd_grouped(report->stored.denominator).text);
	const struct renamed moved = renamed_by(report, PD_SAME_STEM);
	if (moved.functions)
		pd_say(out,
		       "\nThe .__uniq. number of %s changed, which loses " PD_BOLD "%s" PD_PLAIN
		       " of the samples. It is a hash of the source path\n"
		       "as typed: compile with the same paths as the profiled build, or rewrite the profile with --fix-profile.\n",
		       pd_counted(moved.functions, "static function").text,
		       pd_percent(moved.samples, all_samples(report)).text);
	const struct renamed rehashed = renamed_by(report, PD_SAME_RUST_PATH);
	if (rehashed.functions)
		pd_say(out,
		       "\nThe hash in the names of %s changed, counting inlined ones, which loses " PD_BOLD
		       "%s" PD_PLAIN " of the samples.\n"
		       "It depends on the crates' versions and flags: rewrite the profile with --fix-profile.\n",
		       pd_counted(rehashed.functions, "Rust function").text,
		       pd_percent(rehashed.samples, all_samples(report)).text);
	if (!staleness->has_checksums)
		pd_say(out,
		       "\nA line-based profile has no checksums, so only missing functions can be found. To find changed\n"
		       "ones, build with it and %s-persist-profile-staleness, and gate on stale-callsites.\n",
		       has_rust_function(staleness->profile) ? "-Cllvm-args=" : "-mllvm ");
}

static void put_verdict(const struct staleness_report *report)
{
	const struct pd_out *out = report->out;
	const struct pd_staleness *staleness = report->staleness;
	const struct pd_ratio *lost = pd_staleness_headline(staleness);
	if (lost->unknown) {
		pd_say(out, "It is unknown how much the build loses of the samples in ");
		pd_put_text(out, pd_bytes_of(report->profile_path));
		pd_say(out, ".\n");
		return;
	}
	pd_say(out, "The build %s " PD_BOLD "%s" PD_PLAIN " of the samples in ",
	       staleness->has_checksums ? "loses" : "lacks the functions for",
	       lost->numerator ? pd_ratio_percent(lost).text : "none");
	pd_put_text(out, pd_bytes_of(report->profile_path));
	pd_say(out, " (%s, %s-based)", pd_profile_form_name(staleness->form),
	       staleness->has_checksums ? "probe" : "line");
	pd_say_change(out, lost, report->context);
	pd_say(out, ".\n");
}

static void put_text(const struct staleness_report *report)
{
	const struct pd_out *out = report->out;
	const struct pd_staleness *staleness = report->staleness;
	put_verdict(report);
	struct pd_table table = pd_ratio_table(out, report->context);
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++) {
		const struct pd_ratio *ratio = &staleness->ratios[id];
		if (ratio->has_denominator && !(ratio->unknown && id == PD_LOSS_STALE_INLINEES))
			pd_add_ratio(&table, ratio, report->context);
	}
	pd_table_end(&table);
	/*
	 * The advice must not get lost among the long lists. A web page is read from the top, so
	 * there it comes before them. A terminal shows the end of the output, so there it is last.
	 */
	if (out->format == PD_MARKDOWN)
		put_advice(report);
	if (report->losses)
		put_source_files(report);
	put_lost_functions(report);
	if (report->losses)
		put_calls(report);
	if (out->format != PD_MARKDOWN)
		put_advice(report);
}

static void add_rename(struct pd_row *row, const char *key, const struct pd_rename *rename)
{
	pd_field_begin_object(row, key);
	pd_field_name(row, "function", rename->name);
	pd_field_string(row, "evidence", pd_rename_evidence_name(rename->evidence));
	pd_field_number(row, "candidates", rename->candidates);
	pd_field_end_object(row);
}

static void put_function_row(const struct staleness_report *report,
			     const struct pd_lost_function *function)
{
	struct pd_row row = pd_row_begin(report->out, "profile-function");
	pd_fields_function(&row, function->name.guid, function->name.text);
	pd_field_string(&row, "state", state_of(function));
	pd_field_number(&row, "lost_samples", function->lost);
	pd_field_number(&row, "own_samples", function->own);
	pd_field_bool(&row, "only_inlined", function->is_only_inlined);
	PD_FIELD_IF(report->staleness->has_checksums, pd_field_hex64, &row, "profile_checksum",
		    function->profile_checksum);
	PD_FIELD_IF(!function->is_missing, pd_field_hex64, &row, "build_checksum",
		    function->build_checksum);
	PD_FIELD_IF(function->rename.evidence, add_rename, &row, "rename", &function->rename);
	if (report->losses)
		pd_fields_source_line(&row, function_position(report, function));
	pd_row_end(&row);
}

static void put_call_row(const struct pd_out *out, const struct pd_lost_function *function,
			 const struct pd_mismatched_call *call)
{
	const struct pd_frame position = call_position(call);
	struct pd_row row = pd_row_begin(out, "profile-call");
	pd_fields_function(&row, function->name.guid, function->name.text);
	pd_field_number(&row, "index", call->index);
	pd_field_begin_object(&row, "callee");
	pd_fields_function(&row, call->callee.guid, call->callee.text);
	pd_field_end_object(&row);
	pd_field_number(&row, "samples", call->samples);
	pd_field_string(&row, "state", call->now ? "moved" : "gone");
	PD_FIELD_IF(call->now, pd_field_number, &row, "new_index", call->now->index);
	pd_fields_position(&row, &position);
	PD_FIELD_IF(locates_change(call), pd_field_number, &row, "changed_after_line",
		    call->kept_line);
	pd_row_end(&row);
}

static void put_loss_rows(const struct pd_out *out, const struct pd_staleness *staleness,
			  const struct pd_losses *losses)
{
	for (size_t i = 0; i < PD_MIN(losses->files.count, pd_row_limit(out, 0)); i++) {
		const struct pd_source_loss *file = &losses->files.items[i];
		struct pd_row row = pd_row_begin(out, "profile-source");
		PD_FIELD_IF(file->position.file.size, pd_field_text, &row, "source",
			    file->position.file);
		pd_field_number(&row, "lost_samples", file->lost);
		pd_field_number(&row, "all_samples",
				staleness->ratios[PD_LOSS_SAMPLES].denominator);
		pd_field_number(&row, "functions", file->functions);
		pd_row_end(&row);
	}
	if (!losses->calls.count)
		return;
	pd_vec_each(call, &losses->calls)
		put_call_row(out, &staleness->lost_functions.items[call->function], call);
	const struct call_totals totals = total_calls(losses);
	struct pd_row row = pd_row_begin(out, "profile-calls");
	pd_field_number(&row, "moved", totals.moved);
	pd_field_number(&row, "recoverable_samples", totals.moved_samples);
	pd_field_number(&row, "gone", totals.gone);
	pd_field_number(&row, "lost_samples", totals.gone_samples);
	pd_row_end(&row);
}

static void put_function_rows(const struct staleness_report *report,
			      void (*put)(const struct staleness_report *,
					  const struct pd_lost_function *))
{
	size_t left = pd_row_limit(report->out, 0);
	pd_vec_each(function, &report->staleness->lost_functions) {
		if (left && pd_filter_has(report->filter, function->name.guid)) {
			put(report, function);
			left--;
		}
	}
}

static void put_tsv_function(const struct staleness_report *report,
			     const struct pd_lost_function *function)
{
	struct pd_row row = pd_row_begin(report->out, "profile-function");
	pd_field_string(&row, "state", state_of(function));
	pd_field_name(&row, "function", function->name.text);
	pd_field_number(&row, "lost_samples", function->lost);
	pd_field_number(&row, "all_samples", all_samples(report));
	pd_field_hex64(&row, "guid", function->name.guid);
	PD_FIELD_IF(function->rename.evidence, pd_field_name, &row, "rename",
		    function->rename.name);
	pd_field_file(&row);
	if (report->losses)
		pd_fields_source_line(&row, function_position(report, function));
	pd_row_end(&row);
}

/* Ratios and functions share the columns, since each is a name, a part and a whole. */
static void put_tsv(const struct staleness_report *report)
{
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++) {
		const struct pd_ratio *ratio = &report->staleness->ratios[id];
		if (!ratio->has_numerator)
			continue;
		struct pd_row row = pd_row_begin(report->out, "ratio");
		pd_field_string(&row, "kind", "ratio");
		pd_field_string(&row, "name", ratio->name);
		pd_field_number(&row, "numerator", ratio->numerator);
		PD_FIELD_IF(ratio->has_denominator, pd_field_number, &row, "denominator",
			    ratio->denominator);
		pd_field_null(&row, "guid");
		pd_field_null(&row, "rename");
		pd_field_file(&row);
		if (report->losses)
			pd_fields_source_line(&row, &(struct pd_frame){ 0 });
		pd_row_end(&row);
	}
	put_function_rows(report, put_tsv_function);
}

static void put_rows(const struct staleness_report *report)
{
	const struct pd_staleness *staleness = report->staleness;
	struct pd_row row = pd_row_begin(report->out, "profile");
	pd_field_string(&row, "profile", report->profile_path);
	pd_field_string(&row, "form", pd_profile_form_name(staleness->form));
	pd_field_bool(&row, "has_checksums", staleness->has_checksums);
	pd_field_bool(&row, "inlinees_checked", staleness->checks_inlinees);
	pd_field_bool(&row, "stats_differ", report->stats_differ);
	pd_field_number(&row, "recovered_samples", staleness->recovered);
	pd_field_build_id(&row);
	pd_row_end(&row);
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++)
		pd_put_ratio_row(report->out, &staleness->ratios[id], report->context);
	put_function_rows(report, put_function_row);
	if (report->losses)
		put_loss_rows(report->out, staleness, report->losses);
}

static bool ratios_differ(const struct pd_ratio *a, const struct pd_ratio *b)
{
	return !a->unknown && !b->unknown &&
	       pd_compare_fractions(a->numerator, a->denominator, b->numerator, b->denominator);
}

void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter,
			 const struct pd_losses *losses, const struct pd_stat_sums *stats,
			 const struct pd_baseline_file *baseline)
{
	struct staleness_report report = { .out = out,
					   .profile_path = profile_path,
					   .staleness = staleness,
					   .filter = filter,
					   .losses = losses,
					   .context = { .is_from_profile = true,
							.baseline = baseline } };
	if (stats) {
		report.stored = pd_stat_ratio(stats, PD_STALE_SAMPLES);
		report.stats_differ =
			ratios_differ(&report.stored, &staleness->ratios[PD_LOSS_STALE_SAMPLES]);
	}
	(pd_is_for_people(out) ? put_text : out->format == PD_TSV ? put_tsv : put_rows)(&report);
}

struct pd_error *pd_rank_staleness(struct pd_ranking *ranking, const char *path,
				   const struct pd_staleness *staleness,
				   const struct pd_baseline_file *baseline)
{
	const struct pd_ratio ratios[PD_RANKED_RATIOS] = {
		*pd_staleness_headline(staleness), staleness->ratios[PD_LOSS_STALE_FUNCTIONS],
		staleness->ratios[PD_LOSS_MISSING_FUNCTIONS]
	};
	return pd_ranking_add(
		ranking, path, ratios,
		(struct pd_ratio_context){ .is_from_profile = true, .baseline = baseline });
}
