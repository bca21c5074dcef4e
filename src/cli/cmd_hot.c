/* --hot lists the hottest functions of --samples or, without that, of --check-profile. */
#include "cli/cli.h"
#include "report/hot.h"

#define DEFAULT_FUNCTIONS 10

static struct pd_error *prepare(struct cli *cli, void *limit)
{
	if (!cli_has(cli->args, OPT_SAMPLES) && cli_files_are_many(&cli->files))
		cli_bad_usage("--hot takes one FILE with --check-profile: the one that ran");
	*(uint64_t *)limit = cli_count(cli->args, OPT_HOT, "functions",
				       cli->out.limit ? cli->out.limit : DEFAULT_FUNCTIONS);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	const uint64_t limit = *(const uint64_t *)state;
	if (cli->sampled)
		return NULL;
	PD_SCOPED(pd_hot) hot = { 0 };
	PD_TRY(input->samples
		       ? pd_hot_of_samples(input->samples, input->binary, limit, &hot)
		       : pd_hot_of_profile(cli->checked_profile, input->binary, limit, &hot));
	cli_begin_report(cli, input);
	pd_render_hot(&cli->out, &hot);
	return NULL;
}

static struct pd_error *finish(struct cli *cli, void *limit)
{
	if (!cli->sampled)
		return NULL;
	PD_SCOPED(pd_hot) hot = { 0 };
	PD_TRY(pd_hot_of_binaries(cli->sampled, *(const uint64_t *)limit, &hot));
	const char *file = cli->out.file;
	cli->out.file = PD_TOTAL_NAME;
	cli_begin_report(cli, NULL);
	pd_render_hot(&cli->out, &hot);
	cli->out.file = file;
	return NULL;
}

const struct cli_command cli_hot = {
	.state_size = sizeof(uint64_t),
	.prepare = prepare,
	.run = run,
	.finish = finish,
};
