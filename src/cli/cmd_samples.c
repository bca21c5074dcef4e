/* --samples and --profile. */
#include <inttypes.h>

#include "cli/output.h"
#include "flow/estimate.h"
#include "profile/generate.h"
#include "profile/write.h"
#include "samples/coverage.h"
#include "samples/read.h"

enum {
	KEY_SAMPLES = CLI_FIRST_KEY,
	KEY_PROFILE
};

static const struct argp_option options[] = {
	{ "samples", KEY_SAMPLES, "FILE", 0,
	  "Count the branch samples of perf script on the probes", CLI_PROFILES },
	{ "profile", KEY_PROFILE, "KIND", OPTION_ARG_OPTIONAL,
	  "Write the samples as a profile: flat (default), context or folded", CLI_PROFILES },
	{ 0 },
};

enum kind {
	FLAT,
	CONTEXT,
	FOLDED
};

static const char *const kind_names[] = { "flat", "context", "folded", NULL };

struct sampling {
	const char *path;
	bool writes_profile;
	enum kind kind;
	struct pd_samples *samples;
	struct pd_coverage coverage;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct sampling *state = usage->input;
	if (key == KEY_SAMPLES) {
		if (state->path)
			argp_error(
				usage,
				"--samples is given twice; join the traces with cat, and use --samples=-");
		state->path = argument;
	} else if (key == KEY_PROFILE) {
		state->writes_profile = true;
		state->kind =
			argument ? cli_choose("--profile", argument, kind_names, usage) : FLAT;
	}
	return key == KEY_SAMPLES || key == KEY_PROFILE ? 0 : ARGP_ERR_UNKNOWN;
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	const struct sampling *state = opaque;
	if (!state->path)
		return CLI_UNUSED;
	if (cli->files.count > 1)
		argp_error(usage,
			   "--samples takes the one FILE that ran; write a kind as --profile=KIND");
	if (!strcmp(state->path, "-"))
		cli_claim(&cli->stdin_user, "--samples", usage);
	if (!state->writes_profile)
		return CLI_MODIFIER;
	cli_claim(&cli->output_user, "--profile", usage);
	return CLI_ACTION;
}

static void give_account(struct cli *cli, const char *path, const struct pd_sample_account *account)
{
	uint64_t dropped = 0;
	for (enum pd_drop drop = 0; drop < PD_DROP_COUNT; drop++)
		pd_saturating_add(&dropped, account->dropped[drop]);
	cli_note(cli, "%s: %" PRIu64 " %s%s used, %" PRIu64 " dropped", path, account->used,
		 account->is_summed ? "summed line" : "sample", pd_plural(account->used), dropped);
	for (enum pd_drop drop = 0; drop < PD_DROP_COUNT; drop++) {
		if (account->dropped[drop])
			cli_note(cli, "%s: dropped %" PRIu64 " %s", path, account->dropped[drop],
				 pd_drop_cause(drop));
	}
	if (account->broken_runs)
		cli_note(cli,
			 "%s: left out %" PRIu64
			 " range%s between branches that cannot follow one another",
			 path, account->broken_runs, pd_plural(account->broken_runs));
	if (account->misfits)
		pd_warn(&cli->reporter,
			"%s: left out %" PRIu64 " of %" PRIu64
			" branches, which do not fit the instructions; check that this very build ran",
			path, account->misfits, account->branches);
}

static uint64_t count_of(const void *coverage, const struct pd_probe *probe)
{
	return pd_coverage_at(coverage, probe->address);
}

static struct pd_error *attach(struct cli *cli, void *opaque, struct cli_input *input)
{
	static const enum pd_stack_use stack_uses[] = {
		[FLAT] = PD_IGNORE_STACKS, [CONTEXT] = PD_REQUIRE_STACKS, [FOLDED] = PD_ALLOW_STACKS
	};
	struct sampling *state = opaque;
	if (pd_binary_holder(input->binary, PD_PROBE_SECTION)) {
		const struct pd_probes *probes;
		PD_TRY(pd_binary_probes(input->binary, &probes));
		PD_TRY(pd_require_live_records_placed(input->binary));
	}
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open(state->path, &lines));
	PD_TRY(pd_samples_read(input->binary, &lines, stack_uses[state->kind], &state->samples));
	give_account(cli, lines.path, &state->samples->account);
	PD_TRY(pd_estimate_counts(input->binary, state->samples, state->kind != FLAT));
	PD_TRY(pd_coverage_of(state->samples, &state->coverage));
	input->samples = state->samples;
	input->heat = (struct pd_heat){ count_of, &state->coverage, state->coverage.hottest };
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	const struct sampling *state = opaque;
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_TRY(pd_profile_generate(input->binary, state->samples, state->kind != FLAT, &profile));
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	PD_TRY(state->kind == FOLDED
		       ? pd_profile_write_folded(&profile, cli->out.demangle, output.sink)
		       : pd_profile_write(&profile, output.sink));
	return cli_output_commit(&output);
}

static void detach(void *opaque)
{
	struct sampling *state = opaque;
	pd_samples_destroy(PD_TAKE(state->samples));
	pd_coverage_deinit(&state->coverage);
}

const struct cli_command cli_samples = {
	.options = options,
	.state_size = sizeof(struct sampling),
	.parse = parse,
	.prepare = prepare,
	.attach = attach,
	.run = run,
	.detach = detach,
};
