/*
 * --bolt-profile lists the blocks of a YAML profile of BOLT with their probes. With --fill-probes,
 * it writes that profile with the probes added.
 */
#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/bolt/fill.h"
#include "report/bolt.h"

struct bolt_input {
	struct pd_mapping file;
	struct pd_bolt_profile profile;
};

static struct pd_error *prepare(struct cli *cli, void *state)
{
	(void)state;
	if (cli_has(cli->args, OPT_FILL_PROBES))
		cli_claim(&cli->output_user, "--fill-probes");
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *opaque)
{
	const char *path = cli->args->values[OPT_BOLT_PROFILE];
	struct bolt_input *state = opaque;
	PD_TRY(pd_mapping_open(path, &state->file));
	return pd_bolt_read(path, state->file.bytes, &state->profile);
}

static struct pd_error *fill(struct cli *cli, const struct pd_bolt_link *link)
{
	const struct pd_bolt_profile *profile = link->profile;
	PD_SCOPED(cli_output) output = { 0 };
	struct pd_bolt_fill_summary summary;
	PD_TRY(cli_output_open(cli, &output));
	PD_TRY(pd_bolt_fill(link, output.sink, &summary));
	PD_TRY(cli_output_close(&output));
	cli_note(cli, "%s: %zu of %zu functions and %zu of %zu blocks have probes", profile->path,
		 summary.functions, profile->functions.count, summary.blocks,
		 profile->blocks.count);
	const size_t unplaced = link->by_verdict[PD_BLOCK_AMBIGUOUS] +
				link->by_verdict[PD_BLOCK_MISMATCHED] +
				link->by_verdict[PD_BLOCK_NO_FUNCTION];
	if (unplaced)
		cli_note(
			cli,
			"%s: left %zu block%s without a certain address as before; the listing marks them",
			profile->path, unplaced, pd_plural(unplaced));
	if (summary.uncertain)
		cli_note(
			cli,
			"%s: left %zu function%s as before, for guessed probes or a missing descriptor; --verify names them",
			profile->path, summary.uncertain, pd_plural(summary.uncertain));
	return cli_output_commit(&output);
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	const struct bolt_input *state = opaque;
	if (input->is_member)
		return cli_refuse_archive(cli, input, "profiled");
	PD_SCOPED(pd_bolt_link) link = { 0 };
	PD_TRY(pd_bolt_link_init(&link, &state->profile, input->binary));
	if (cli_has(cli->args, OPT_FILL_PROBES))
		return fill(cli, &link);
	cli_begin_report(cli, input);
	return pd_render_bolt(&cli->out, &link, input->filter, input->source);
}

static void release(void *opaque)
{
	struct bolt_input *state = opaque;
	pd_bolt_profile_deinit(&state->profile);
	pd_mapping_deinit(&state->file);
}

const struct cli_command cli_bolt = {
	.state_size = sizeof(struct bolt_input),
	.prepare = prepare,
	.start = start,
	.run = run,
	.release = release,
};
