/* --hot lists the hottest functions of --samples or, without that, of --check-profile. */
#include <assert.h>

#include "cli/cli.h"
#include "report/hot.h"

#define DEFAULT_FUNCTIONS 10

static struct pd_error *prepare(struct cli *cli, void *limit)
{
	*(uint64_t *)limit = cli_count(cli->args, OPT_HOT, "functions",
				       cli->out.limit ? cli->out.limit : DEFAULT_FUNCTIONS);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	const uint64_t limit = *(const uint64_t *)state;
	assert(input->samples || cli->checked_profile); /* by the option's `needs` */
	PD_SCOPED(pd_hot) hot = { 0 };
	PD_TRY(input->samples
		       ? pd_hot_of_samples(input->samples, input->binary, limit, &hot)
		       : pd_hot_of_profile(cli->checked_profile, input->binary, limit, &hot));
	cli_begin_report(cli, input);
	pd_render_hot(&cli->out, &hot);
	return NULL;
}

const struct cli_command cli_hot = {
	.state_size = sizeof(uint64_t),
	.prepare = prepare,
	.run = run,
};
