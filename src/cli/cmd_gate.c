/* --fail-if and --check-profile. */
#include <errno.h>

#include "base/mapping.h"
#include "cli/cli.h"
#include "profile/read.h"
#include "render/gate.h"
#include "render/stats.h"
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

/** What is gathered from one file or, with --total, from all. */
struct findings {
	struct pd_stat_sums sums;
	struct pd_staleness staleness;
	size_t files, with_stats, with_functions;
};

struct gate {
	PD_VEC(struct pd_condition) conditions;
	const char *profile_path;
	struct pd_profile profile;
	bool needs_stats;
	struct findings findings;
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
	}
	return CLI_ACTION;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	(void)cli;
	struct gate *gate = state;
	if (!gate->profile_path)
		return NULL;
	PD_SCOPED(pd_mapping) file = { 0 };
	PD_TRY(pd_mapping_open(gate->profile_path, &file));
	return pd_profile_read(gate->profile_path, file.bytes, PD_PROFILE_OUTLINE, &gate->profile);
}

static void findings_deinit(struct findings *findings)
{
	pd_stat_sums_deinit(&findings->sums);
	pd_staleness_deinit(&findings->staleness);
	*findings = (struct findings){ 0 };
}

static struct pd_error *gather_stats(struct cli *cli, struct findings *findings,
				     struct pd_binary *binary)
{
	if (!pd_binary_holder(binary, PD_STATS_SECTION))
		return NULL;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(binary, &stats));
	pd_warn_double_count(stats, pd_binary_elf(binary)->path, &cli->reporter);
	findings->with_stats++;
	return pd_stat_sums_add(&findings->sums, stats, 0, stats->modules.count);
}

static struct pd_error *gather_functions(struct cli *cli, struct gate *gate,
					 struct pd_binary *binary)
{
	struct findings *findings = &gate->findings;
	if (!findings->staleness.profile)
		PD_TRY(pd_staleness_init(&findings->staleness, &gate->profile));
	PD_AUTO(pd_error) *error = pd_staleness_add(&findings->staleness, binary, cli->total);
	findings->with_functions += !error;
	/* Among a program's objects, one from an assembler is no reason to fail. */
	if (error && cli->total && pd_error_kind(error) == PD_ERROR_ABSENT)
		return NULL;
	return PD_TAKE(error);
}

/* Beside another action's tsv or llvm output, a failure is a message and a pass is silent. */
static void report_outcome(struct cli *cli, const struct pd_outcome *outcome)
{
	const bool fails = pd_outcome_fails(outcome);
	if (fails)
		cli_raise(cli, CLI_NO);
	if (cli->out.format == PD_JSON && outcome->value.name && !outcome->is_from_profile)
		pd_json_ratio(&cli->out, &outcome->value, 0);
	if (cli->out.format == PD_TEXT || cli->out.format == PD_JSON) {
		pd_render_outcome(&cli->out, outcome);
	} else if (fails) {
		PD_SCOPED(pd_sink) text = { 0 };
		pd_describe_outcome(&text, outcome);
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT, "%s: %.*s", cli->out.file,
						PD_BYTES_ARG(pd_sink_bytes(&text))));
	}
}

/** `input` is NULL for the total. `is_partial` means that some of the files could not be read. */
static struct pd_error *conclude(struct cli *cli, struct gate *gate, const struct cli_input *input,
				 bool is_partial)
{
	static const char partial[] = "a file could not be read";
	struct findings *findings = &gate->findings;
	struct pd_evidence evidence = {
		.sums = findings->with_stats && !is_partial ? &findings->sums : NULL,
		.no_sums = is_partial ? partial : NO_STATS,
		.no_staleness =
			is_partial ? partial : "the build has nothing to check the profile against",
		.has_profile = gate->profile_path,
	};
	if (findings->with_functions && !is_partial) {
		PD_TRY(pd_staleness_judge(&findings->staleness));
		evidence.staleness = &findings->staleness;
		cli_begin_report(cli, input);
		pd_render_staleness(&cli->out, gate->profile_path, &findings->staleness,
				    input ? input->filter : NULL);
	}
	if (gate->conditions.count)
		cli_begin_report(cli, input);
	pd_vec_each(condition, &gate->conditions) {
		const struct pd_outcome outcome = pd_condition_test(condition, &evidence);
		report_outcome(cli, &outcome);
	}
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct gate *gate = state;
	if (!cli->total)
		findings_deinit(&gate->findings);
	gate->findings.files++;
	if (gate->needs_stats)
		PD_TRY(gather_stats(cli, &gate->findings, input->binary));
	if (gate->profile_path)
		cli_report(cli, gather_functions(cli, gate, input->binary));
	return cli->total ? NULL : conclude(cli, gate, input, false);
}

static void warn_left_out(struct cli *cli, size_t files, size_t counted, const char *what)
{
	if (counted && counted < files)
		pd_warn(&cli->reporter, "(total): left out %zu of %zu files for having no %s",
			files - counted, files, what);
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	struct gate *gate = state;
	const struct findings *findings = &gate->findings;
	const bool is_partial = cli->status == CLI_TROUBLE;
	if (!cli->total && !gate->findings.files && !is_partial && gate->conditions.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "--fail-if: there was no ELF file to test; name one");
	if (!cli->total)
		return NULL;
	warn_left_out(cli, findings->files, findings->with_stats, PD_STATS_SECTION);
	warn_left_out(cli, findings->files, findings->with_functions, "functions to check");
	PD_TRY(conclude(cli, gate, NULL, is_partial));
	if (gate->profile_path && !findings->with_functions && !is_partial)
		return pd_error_create(
			PD_ERROR_ABSENT,
			"(total): no file has functions to check the profile against; compile with -fpseudo-probe-for-profiling, and do not strip");
	return NULL;
}

static void release(void *state)
{
	struct gate *gate = state;
	findings_deinit(&gate->findings);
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
	.finish = finish,
	.release = release,
};
