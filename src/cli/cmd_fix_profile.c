/* --fix-profile. */
#include "cli/profile_file.h"
#include "pgo/staleness/repair.h"
#include "report/staleness.h"

static const struct argp_option options[] = {
	{ "fix-profile", CLI_FIRST_KEY, "PROFILE", 0,
	  "Write PROFILE with renamed functions under their new names", CLI_PROFILES },
	{ 0 },
};

struct fixing {
	const char *path;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct fixing *state = usage->input;
	if (key != CLI_FIRST_KEY)
		return ARGP_ERR_UNKNOWN;
	if (state->path)
		argp_error(usage, "--fix-profile is given twice; fix one profile in a run");
	state->path = argument;
	return 0;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	if (!((const struct fixing *)state)->path)
		return CLI_UNUSED;
	cli_claim(&cli->output_user, "--fix-profile", usage);
	return CLI_ACTION;
}

static void give_account(struct cli *cli, const struct cli_input *input, const char *path,
			 const struct pd_repair *repair, const struct pd_staleness *left)
{
	if (cli->out.format == PD_JSON && cli->output) {
		cli_begin_report(cli, input);
		pd_render_repair(&cli->out, repair);
		pd_render_staleness(&cli->out, cli->output, left, NULL, NULL, NULL);
	}
	cli_note(cli, "%s: renamed %zu function%s", path, repair->names.count,
		 pd_plural(repair->names.count));
	if (!left->lost_functions.count)
		return;
	PD_SCOPED(pd_sink) text = { 0 };
	pd_describe_losses(&cli->out, &text, left);
	pd_warn(&cli->reporter, "%s: %.*s; --check-profile -l on the result lists them all", path,
		PD_BYTES_ARG(pd_sink_bytes(&text)));
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	const struct fixing *state = opaque;
	if (input->is_member)
		return cli_refuse_archive(cli, input, "given to --fix-profile");
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_SCOPED(pd_repair) repair = { 0 };
	PD_SCOPED(pd_staleness) left = { 0 };
	bool is_text;
	PD_TRY(cli_read_profile(state->path, PD_PROFILE_WHOLE, false, &profile, &is_text));
	PD_TRY(pd_repair_profile(&profile, input->binary, &repair));
	PD_TRY(pd_staleness_init(&left, &profile));
	PD_TRY(pd_staleness_add(&left, input->binary, false));
	PD_TRY(pd_staleness_finish(&left));
	give_account(cli, input, state->path, &repair, &left);
	return cli_write_profile(cli, &profile);
}

const struct cli_command cli_fix_profile = {
	.options = options,
	.state_size = sizeof(struct fixing),
	.parse = parse,
	.prepare = prepare,
	.run = run,
};
