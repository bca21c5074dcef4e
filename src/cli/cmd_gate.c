/*
 * --check-profile reports how much of a sample profile still fits FILE, and --fail-if tests
 * conditions on that or on .llvm_stats. Each file is a build of its own, but an archive that is
 * checked against a profile counts as one, and so do all the files under --total.
 */
#include <inttypes.h>

#include "binary/unprofiled.h"
#include "cli/locate_losses.h"
#include "cli/profile_file.h"
#include "lookup/filter.h"
#include "report/gate.h"
#include "report/staleness.h"
#include "stats/lto.h"

#define NO_STATS \
	"there is no .llvm_stats; compile with clang 16 or later, -fprofile-sample-use and -mllvm -persist-profile-staleness, or give --check-profile"

/** What is known of one build: a file, an archive that a profile is checked against, or --total. */
struct gathered {
	struct pd_stat_sums sums;
	struct pd_staleness staleness;
	struct pd_filter filter; /* --function, over all the files */
	size_t files, with_stats, with_functions;
	uint64_t unprofiled; /* functions for which the compiler found no profile */
	bool is_partial;     /* a file could not be read */
};

struct gate {
	PD_VEC(struct pd_condition) conditions;
	const char *profile_path;
	struct pd_profile profile;
	bool is_text;	       /* the profile is in the text format */
	bool needs_stats;      /* a condition is tested on .llvm_stats */
	bool limits_staleness; /* a condition counts only functions that the build still has */
	bool limits_missing;   /* a condition counts those that it no longer has */
	bool has_run;
	struct gathered gathered;
	struct pd_ranking ranking; /* of the builds, if there are many */
};

static struct pd_error *prepare(struct cli *cli, void *state)
{
	struct gate *gate = state;
	gate->profile_path = cli->args->values[OPT_CHECK_PROFILE];
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id != OPT_FAIL_IF)
			continue;
		struct pd_condition condition;
		const char *why = pd_condition_parse(arg->value, &condition);
		if (why)
			cli_bad_usage("--fail-if='%s': %s", arg->value, why);
		if (!pd_vec_push(&gate->conditions, condition))
			return pd_no_memory();
	}
	pd_vec_each(condition, &gate->conditions) {
		if (condition->loss != PD_LOSS_COUNT && condition->stats_ratio == PD_RATIO_COUNT &&
		    !gate->profile_path)
			cli_bad_usage("--fail-if='%s' needs --check-profile=PROFILE",
				      condition->text);
		if (condition->is_change && !cli_has(cli->args, OPT_BASELINE))
			cli_bad_usage("--fail-if='%s' limits a change, so it needs --baseline=OLD",
				      condition->text);
		gate->needs_stats |= !pd_condition_uses_profile(condition, gate->profile_path);
		gate->limits_staleness |= pd_condition_ignores_missing(condition);
		gate->limits_missing |= condition->loss >= PD_LOSS_MISSING_FUNCTIONS &&
					condition->loss != PD_LOSS_COUNT;
	}
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	struct gate *gate = state;
	if (!gate->profile_path)
		return NULL;
	cli->checked_profile = &gate->profile;
	/* --hot and -l look inside the functions; the check alone needs only their totals. */
	const bool needs_bodies =
		cli_has(cli->args, OPT_HOT) || cli_has(cli->args, OPT_LINE_NUMBERS);
	return cli_read_profile(gate->profile_path,
				needs_bodies ? PD_PROFILE_WHOLE : PD_PROFILE_OUTLINE, true,
				&gate->profile, &gate->is_text);
}

static void gathered_deinit(struct gathered *gathered)
{
	pd_stat_sums_deinit(&gathered->sums);
	pd_staleness_deinit(&gathered->staleness);
	pd_filter_deinit(&gathered->filter);
	*gathered = (struct gathered){ 0 };
}

static struct pd_error *gather_stats(struct cli *cli, struct gate *gate, struct pd_binary *binary)
{
	struct gathered *gathered = &gate->gathered;
	if (!pd_binary_holder(binary, PD_STATS_SECTION))
		return NULL;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(binary, &stats));
	if (gate->needs_stats)
		pd_warn_double_count(stats, pd_binary_elf(binary)->path, &cli->reporter);
	uint64_t unprofiled = 0;
	if (gate->limits_staleness && !gate->profile_path)
		PD_TRY(pd_count_unprofiled(binary, &unprofiled));
	gathered->unprofiled += unprofiled;
	gathered->with_stats++;
	return pd_stat_sums_add(&gathered->sums, stats, 0, stats->modules.count);
}

static struct pd_error *gather_functions(struct cli *cli, struct gate *gate,
					 struct pd_binary *binary, bool is_one_of_many)
{
	struct gathered *gathered = &gate->gathered;
	if (!gathered->staleness.matches) {
		PD_TRY(pd_staleness_init(&gathered->staleness, &gate->profile));
		if (gate->is_text)
			pd_staleness_set_text(&gathered->staleness);
	}
	pd_vec_each(pattern, &cli->functions) {
		PD_AUTO(pd_error) *miss = pd_filter_add(&gathered->filter, binary, *pattern);
		if (miss && pd_error_kind(miss) != PD_ERROR_ABSENT)
			return PD_TAKE(miss);
	}
	PD_AUTO(pd_error) *error = pd_staleness_add(&gathered->staleness, binary, is_one_of_many);
	gathered->with_functions += !error;
	/* Among a program's objects, one from an assembler is no reason to fail. */
	if (error && is_one_of_many && pd_error_kind(error) == PD_ERROR_ABSENT)
		return NULL;
	return PD_TAKE(error);
}

/* Beside another action's tsv or llvm output, a failure is a message and a pass is silent. */
static void report_outcome(struct cli *cli, const struct pd_outcome *outcome)
{
	const bool fails = pd_outcome_fails(outcome);
	if (fails)
		cli_raise(cli, CLI_NO);
	if (pd_is_for_people(&cli->out) || cli->out.format == PD_JSON) {
		pd_render_outcome(&cli->out, outcome);
	} else if (fails) {
		PD_SCOPED(pd_sink) text = { 0 };
		pd_describe_outcome(&text, outcome);
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT, "%s: %.*s", cli->out.file,
						PD_BYTES_ARG(pd_sink_bytes(&text))));
	}
}

/*
 * Clang counts staleness only among the functions that it finds in the profile by name, so a limit
 * on staleness can pass although renamed functions lost all their samples.
 */
static void warn_of_missing(struct cli *cli, const struct gate *gate,
			    const struct pd_condition *passed, bool has_losses)
{
	const uint64_t unprofiled = gate->gathered.unprofiled;
	if (unprofiled)
		pd_warn(&cli->reporter,
			"%s: %s passes, but clang's stats leave out the samples of renamed functions, and of static ones compiled by another path, and %" PRIu64
			" function%s here found no profile; add --check-profile=PROFILE --fail-if='lost-samples>N%%'",
			cli->out.file, passed->text, unprofiled, pd_plural(unprofiled));
	else if (has_losses)
		pd_warn(&cli->reporter,
			"%s: %s passes only because it leaves out the functions that the build no longer has; add --fail-if='lost-samples>N%%'",
			cli->out.file, passed->text);
}

static void test_conditions(struct cli *cli, const struct gate *gate,
			    const struct pd_gate_inputs *inputs)
{
	const struct pd_condition *misleading_pass = NULL;
	pd_vec_each(condition, &gate->conditions) {
		const struct pd_outcome outcome = pd_condition_test(condition, inputs);
		report_outcome(cli, &outcome);
		if (!misleading_pass && !pd_outcome_fails(&outcome) &&
		    pd_condition_ignores_missing(condition) &&
		    (!inputs->losses || pd_condition_holds_with_missing(condition, inputs->losses)))
			misleading_pass = condition;
	}
	if (misleading_pass && !gate->limits_missing)
		warn_of_missing(cli, gate, misleading_pass, inputs->losses);
}

static struct pd_error *report_staleness(struct cli *cli, struct gate *gate,
					 const struct cli_input *input)
{
	const struct gathered *gathered = &gate->gathered;
	const struct pd_filter *filter = cli->functions.count ? &gathered->filter : NULL;
	const size_t hashed = gathered->staleness.hashed_names;
	if (hashed)
		pd_warn(&cli->reporter,
			"%s: %zu function%s only a GUID for a name, which clang does not match in a text profile; use the binary profile that the text was made from",
			gate->profile_path, hashed, hashed == 1 ? " has" : "s have");
	/* For people, many builds give a row each, unless an option asks about functions. */
	const bool locates = cli_has(cli->args, OPT_LINE_NUMBERS);
	if (pd_is_for_people(&cli->out) && cli_files_are_many(&cli->files) &&
	    !cli_has(cli->args, OPT_TOTAL) && !locates && !filter)
		return pd_rank_staleness(&gate->ranking, cli->out.file, &gathered->staleness,
					 cli_baseline(cli, input));
	PD_SCOPED(pd_losses) losses = { 0 };
	if (locates)
		PD_TRY(cli_locate_losses(cli, input, &gathered->staleness, filter, &losses));
	cli_begin_report(cli, input);
	pd_render_staleness(&cli->out, gate->profile_path, &gathered->staleness, filter,
			    locates ? &losses : NULL, gathered->with_stats ? &gathered->sums : NULL,
			    cli_baseline(cli, input));
	return NULL;
}

/* Reports on the build that has been gathered. `input` is NULL for an archive and for --total. */
static struct pd_error *conclude(struct cli *cli, struct gate *gate, const struct cli_input *input)
{
	static const char partial[] = "a file could not be read";
	struct gathered *gathered = &gate->gathered;
	const bool is_partial = gathered->is_partial;
	struct pd_gate_inputs inputs = {
		.sums = gathered->with_stats && !is_partial ? &gathered->sums : NULL,
		.no_sums = is_partial ? partial : NO_STATS,
		.no_losses =
			is_partial ? partial : "the build has nothing to check the profile against",
		.has_profile = gate->profile_path,
		.baseline = cli_baseline(cli, input),
	};
	if (gathered->with_functions && !is_partial) {
		PD_TRY(pd_staleness_finish(&gathered->staleness));
		inputs.losses = gathered->staleness.ratios;
	}
	/* Text gives the result of the conditions first. JSON gives it after the report. */
	if (inputs.losses && !pd_is_for_people(&cli->out))
		PD_TRY(report_staleness(cli, gate, input));
	if (gate->conditions.count)
		cli_begin_report(cli, input);
	test_conditions(cli, gate, &inputs);
	if (inputs.losses && pd_is_for_people(&cli->out))
		PD_TRY(report_staleness(cli, gate, input));
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct gate *gate = state;
	struct gathered *gathered = &gate->gathered;
	/* By itself, each member of an archive would lack the functions of all the others. */
	const bool is_one_of_many =
		cli_has(cli->args, OPT_TOTAL) || (input->is_member && gate->profile_path);
	gate->has_run = true;
	gathered->files++;
	struct pd_error *error = gate->needs_stats ? gather_stats(cli, gate, input->binary) : NULL;
	gathered->is_partial |= error != NULL;
	/* The report only shows the stats for comparison, so damaged ones do not stop it. */
	if (!gate->needs_stats)
		pd_error_destroy(gather_stats(cli, gate, input->binary));
	if (!error && gate->profile_path) {
		struct pd_error *failure =
			gather_functions(cli, gate, input->binary, is_one_of_many);
		gathered->is_partial |= failure && is_one_of_many;
		cli_report(cli, failure);
	}
	if (is_one_of_many)
		return error;
	error = error ? error : conclude(cli, gate, input);
	gathered_deinit(gathered);
	return error;
}

static void warn_left_out(struct cli *cli, size_t files, size_t counted, const char *what)
{
	if (counted && counted < files)
		pd_warn(&cli->reporter, "%s: left out %zu of %zu files for having no %s",
			cli->out.file, files - counted, files, what);
}

static struct pd_error *conclude_together(struct cli *cli, struct gate *gate, bool is_partial)
{
	struct gathered *gathered = &gate->gathered;
	gathered->is_partial |= is_partial;
	if (gate->needs_stats)
		warn_left_out(cli, gathered->files, gathered->with_stats, PD_STATS_SECTION);
	warn_left_out(cli, gathered->files, gathered->with_functions, "functions to check");
	struct pd_error *error = conclude(cli, gate, NULL);
	if (!error && gate->profile_path && !gathered->with_functions && !gathered->is_partial)
		error = pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no file has functions to check the profile against; compile with -fpseudo-probe-for-profiling, and do not strip",
			cli->out.file);
	gathered_deinit(gathered);
	return error;
}

static struct pd_error *end_archive(struct cli *cli, void *state, bool is_partial)
{
	struct gate *gate = state;
	return !cli_has(cli->args, OPT_TOTAL) && gate->gathered.files
		       ? conclude_together(cli, gate, is_partial)
		       : NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	struct gate *gate = state;
	const bool is_partial = cli->status == CLI_TROUBLE;
	if (cli_has(cli->args, OPT_TOTAL))
		return conclude_together(cli, gate, is_partial);
	if (pd_ranking_count(&gate->ranking)) {
		cli_begin_report(cli, NULL);
		pd_put_ranking_verdict(&cli->out, &gate->ranking);
		pd_put_ranking(&cli->out, &gate->ranking);
	}
	if (!gate->has_run && !is_partial && gate->conditions.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "--fail-if: there was no ELF file to test; name one");
	return NULL;
}

static void release(void *state)
{
	struct gate *gate = state;
	gathered_deinit(&gate->gathered);
	pd_profile_deinit(&gate->profile);
	pd_vec_free(&gate->conditions);
	pd_ranking_deinit(&gate->ranking);
}

const struct cli_command cli_gate = {
	.state_size = sizeof(struct gate),
	.prepare = prepare,
	.start = start,
	.run = run,
	.end_archive = end_archive,
	.finish = finish,
	.release = release,
};
