/* --fail-if and --check-profile. */
#include <errno.h>
#include <inttypes.h>

#include "binary/unprofiled.h"
#include "cli/profile_file.h"
#include "lookup/filter.h"
#include "report/gate.h"
#include "report/staleness.h"
#include "stats/lto.h"

#define NO_STATS \
	"there is no .llvm_stats; compile with clang 16 or later, -fprofile-sample-use and -mllvm -persist-profile-staleness, or give --check-profile"

enum {
	KEY_FAIL_IF = CLI_FIRST_KEY,
	KEY_CHECK_PROFILE
};

static const struct argp_option options[] = {
	{ "fail-if", KEY_FAIL_IF, "CONDITION", 0,
	  "Exit 1 if CONDITION, such as 'stale-samples>5%', holds or cannot be tested; repeatable",
	  CLI_CHECKING },
	{ "check-profile", KEY_CHECK_PROFILE, "PROFILE", 0,
	  "Report the stale and missing functions of a sample profile", CLI_CHECKING },
	{ 0 },
};

/** What is known of one build: a file, an archive that a profile is checked against, or --total. */
struct gathered {
	struct pd_stat_sums sums;
	struct pd_staleness staleness;
	struct pd_filter filter; /* --function, over all the files */
	size_t files, with_stats, with_functions;
	uint64_t unprofiled; /* functions, by the stats */
	bool wants_lines;
	bool is_partial; /* a file could not be read */
};

struct gate {
	PD_VEC(struct pd_condition) conditions;
	const char *profile_path;
	struct pd_profile profile;
	bool needs_stats, is_text, limits_staleness, limits_missing, has_run;
	struct gathered gathered;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct gate *gate = usage->input;
	if (key == KEY_CHECK_PROFILE) {
		if (gate->profile_path)
			argp_error(usage,
				   "--check-profile is given twice; check one profile in a run");
		gate->profile_path = argument;
		return 0;
	}
	if (key != KEY_FAIL_IF)
		return ARGP_ERR_UNKNOWN;
	struct pd_condition condition;
	const char *why = pd_condition_parse(argument, &condition);
	if (why)
		argp_error(usage, "--fail-if='%s': %s", argument, why);
	return pd_vec_push(&gate->conditions, condition) ? 0 : ENOMEM;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	(void)cli;
	struct gate *gate = state;
	if (!gate->conditions.count && !gate->profile_path)
		return CLI_UNUSED;
	pd_vec_each(condition, &gate->conditions) {
		if (condition->loss != PD_LOSS_COUNT && condition->stats_ratio == PD_RATIO_COUNT &&
		    !gate->profile_path)
			argp_error(usage, "--fail-if='%s' needs --check-profile=PROFILE",
				   condition->text);
		gate->needs_stats |= !pd_condition_uses_profile(condition, gate->profile_path);
		gate->limits_staleness |= pd_condition_ignores_missing(condition);
		gate->limits_missing |= condition->loss >= PD_LOSS_MISSING_FUNCTIONS &&
					condition->loss != PD_LOSS_COUNT;
	}
	return CLI_ACTION;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	struct gate *gate = state;
	if (!gate->profile_path)
		return NULL;
	cli->checked_profile = &gate->profile;
	return cli_read_profile(gate->profile_path,
				cli->needs_whole_profile ? PD_PROFILE_WHOLE : PD_PROFILE_OUTLINE,
				true, &gate->profile, &gate->is_text);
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
	if (cli->out.format == PD_TEXT || cli->out.format == PD_JSON) {
		pd_render_outcome(&cli->out, outcome);
	} else if (fails) {
		PD_SCOPED(pd_sink) text = { 0 };
		pd_describe_outcome(&text, outcome);
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT, "%s: %.*s", cli->out.file,
						PD_BYTES_ARG(pd_sink_bytes(&text))));
	}
}

/* Clang counts staleness only among the functions that it finds in the profile by name. */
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
	const struct pd_condition *doubtful = NULL;
	pd_vec_each(condition, &gate->conditions) {
		const struct pd_outcome outcome = pd_condition_test(condition, inputs);
		report_outcome(cli, &outcome);
		if (!doubtful && !pd_outcome_fails(&outcome) &&
		    pd_condition_ignores_missing(condition) &&
		    (!inputs->losses || pd_condition_holds_with_missing(condition, inputs->losses)))
			doubtful = condition;
	}
	if (doubtful && !gate->limits_missing)
		warn_of_missing(cli, gate, doubtful, inputs->losses);
}

static struct pd_error *report_staleness(struct cli *cli, const struct gate *gate,
					 const struct cli_input *input)
{
	const struct gathered *gathered = &gate->gathered;
	const struct pd_filter *filter = cli->functions.count ? &gathered->filter : NULL;
	const size_t hashed = gathered->staleness.hashed_names;
	if (hashed)
		pd_warn(&cli->reporter,
			"%s: %zu function%s only a GUID for a name, which clang does not match in a text profile; use the binary profile that the text was made from",
			gate->profile_path, hashed, hashed == 1 ? " has" : "s have");
	PD_SCOPED(pd_losses) losses = { 0 };
	const bool locates = input && input->source;
	if (locates)
		PD_TRY(pd_locate_losses(&gathered->staleness, input->binary, filter, &losses));
	else if (gathered->wants_lines)
		pd_warn(&cli->reporter,
			"%s: -l locates losses in one file at a time, not in an archive or a total",
			cli->out.file);
	cli_begin_report(cli, input);
	pd_render_staleness(&cli->out, gate->profile_path, &gathered->staleness, filter,
			    locates ? &losses : NULL,
			    gathered->with_stats ? &gathered->sums : NULL);
	return NULL;
}

/** `input` is NULL for an archive and for the total. */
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
	};
	if (gathered->with_functions && !is_partial) {
		PD_TRY(pd_staleness_finish(&gathered->staleness));
		inputs.losses = gathered->staleness.ratios;
	}
	/* People get the verdict first; in JSON it follows what it rests on. */
	if (inputs.losses && cli->out.format != PD_TEXT)
		PD_TRY(report_staleness(cli, gate, input));
	if (gate->conditions.count)
		cli_begin_report(cli, input);
	test_conditions(cli, gate, &inputs);
	if (inputs.losses && cli->out.format == PD_TEXT)
		PD_TRY(report_staleness(cli, gate, input));
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct gate *gate = state;
	struct gathered *gathered = &gate->gathered;
	/* By itself, each member of an archive would lack the functions of all the others. */
	const bool is_one_of_many = cli->total || (input->is_member && gate->profile_path);
	gate->has_run = true;
	gathered->files++;
	struct pd_error *error = gate->needs_stats ? gather_stats(cli, gate, input->binary) : NULL;
	gathered->is_partial |= error != NULL;
	gathered->wants_lines = input->source;
	/* Only to compare with, so damaged stats do not stop the check. */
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
	return !cli->total && gate->gathered.files ? conclude_together(cli, gate, is_partial)
						   : NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	struct gate *gate = state;
	const bool is_partial = cli->status == CLI_TROUBLE;
	if (cli->total)
		return conclude_together(cli, gate, is_partial);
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
}

const struct cli_command cli_gate = {
	.options = options,
	.state_size = sizeof(struct gate),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.end_archive = end_archive,
	.finish = finish,
	.release = release,
};
