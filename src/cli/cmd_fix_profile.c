/*
 * --fix-profile writes a sample profile with its renamed functions under the names that FILE has.
 */
#include "cli/profile_file.h"
#include "pgo/staleness/repair.h"
#include "report/staleness.h"

static struct pd_error *prepare(struct cli *cli, void *state)
{
	(void)state;
	cli_claim(&cli->output_user, "--fix-profile");
	return NULL;
}

/* Says what was renamed, and warns of the samples that are still lost. */
static void summarize(struct cli *cli, const struct cli_input *input, const char *path,
		      const struct pd_repair *repair, const struct pd_staleness *remaining)
{
	if (cli->out.format == PD_JSON && cli->output) {
		cli_begin_report(cli, input);
		pd_render_repair(&cli->out, repair);
		pd_render_staleness(&cli->out, cli->output, remaining, NULL, NULL, NULL, NULL);
	}
	cli_note(cli, "%s: renamed %zu function%s", path, repair->names.count,
		 pd_plural(repair->names.count));
	if (!remaining->lost_functions.count)
		return;
	PD_SCOPED(pd_sink) text = { 0 };
	pd_describe_losses(&cli->out, &text, remaining);
	pd_warn(&cli->reporter, "%s: %.*s; --check-profile -l on the result lists them all", path,
		PD_BYTES_ARG(pd_sink_bytes(&text)));
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	const char *path = cli->args->values[OPT_FIX_PROFILE];
	if (input->is_member)
		return cli_refuse_archive(cli, input, "given to --fix-profile");
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_SCOPED(pd_repair) repair = { 0 };
	PD_SCOPED(pd_staleness) remaining = { 0 };
	bool is_text;
	PD_TRY(cli_read_profile(path, PD_PROFILE_WHOLE, false, &profile, &is_text));
	PD_TRY(pd_repair_profile(&profile, input->binary, &repair));
	PD_TRY(pd_staleness_init(&remaining, &profile));
	PD_TRY(pd_staleness_add(&remaining, input->binary, false));
	PD_TRY(pd_staleness_finish(&remaining));
	summarize(cli, input, path, &repair, &remaining);
	return cli_write_profile(cli, &profile);
}

const struct cli_command cli_fix_profile = {
	.prepare = prepare,
	.run = run,
};
