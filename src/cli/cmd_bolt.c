/* --bolt-profile and --fill-probes. */
#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/bolt/fill.h"
#include "report/bolt.h"

enum {
	KEY_BOLT_PROFILE = CLI_FIRST_KEY,
	KEY_FILL_PROBES
};

static const struct argp_option options[] = {
	{ "bolt-profile", KEY_BOLT_PROFILE, "YAML", 0,
	  "List the blocks of BOLT's profile, with their probes", CLI_PROFILES },
	{ "fill-probes", KEY_FILL_PROBES, NULL, 0, "Write that YAML with its probes filled in",
	  CLI_PROFILES },
	{ 0 },
};

struct bolting {
	const char *path;
	bool fills;
	struct pd_mapping file;
	struct pd_bolt_profile profile;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct bolting *state = usage->input;
	if (key == KEY_BOLT_PROFILE && state->path)
		argp_error(usage, "--bolt-profile is given twice; join profiles with merge-fdata");
	if (key == KEY_BOLT_PROFILE)
		state->path = argument;
	state->fills |= key == KEY_FILL_PROBES;
	return key == KEY_BOLT_PROFILE || key == KEY_FILL_PROBES ? 0 : ARGP_ERR_UNKNOWN;
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	const struct bolting *state = opaque;
	if (state->path && state->fills)
		cli_claim(&cli->output_user, "--fill-probes", usage);
	return state->path ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *start(struct cli *cli, void *opaque)
{
	(void)cli;
	struct bolting *state = opaque;
	PD_TRY(pd_mapping_open(state->path, &state->file));
	return pd_bolt_read(state->path, state->file.bytes, &state->profile);
}

static struct pd_error *fill(struct cli *cli, const struct pd_bolt_link *link)
{
	const struct pd_bolt_profile *profile = link->profile;
	PD_SCOPED(cli_output) output = { 0 };
	struct pd_bolt_fill_summary account;
	PD_TRY(cli_output_open(cli, &output));
	PD_TRY(pd_bolt_fill(link, output.sink, &account));
	PD_TRY(cli_output_close(&output));
	cli_note(cli, "%s: %zu of %zu functions and %zu of %zu blocks have probes", profile->path,
		 account.functions, profile->functions.count, account.blocks,
		 profile->blocks.count);
	if (account.uncertain)
		pd_warn(&cli->reporter,
			"%s: %zu function%s no probes, since those are only guessed or lack a descriptor; --verify names them",
			profile->path, account.uncertain,
			account.uncertain == 1 ? " gets" : "s get");
	return cli_output_commit(&output);
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	const struct bolting *state = opaque;
	if (input->is_member)
		return cli_refuse_archive(cli, input, "profiled");
	PD_SCOPED(pd_bolt_link) link = { 0 };
	PD_TRY(pd_bolt_link_init(&link, &state->profile, input->binary));
	if (state->fills)
		return fill(cli, &link);
	cli_begin_report(cli, input);
	return pd_render_bolt(&cli->out, &link, input->filter, input->source);
}

static void release(void *opaque)
{
	struct bolting *state = opaque;
	pd_bolt_profile_deinit(&state->profile);
	pd_mapping_deinit(&state->file);
}

const struct cli_command cli_bolt = {
	.options = options,
	.state_size = sizeof(struct bolting),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.release = release,
};
