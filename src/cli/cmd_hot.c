/* --hot. */
#include "cli/cli.h"
#include "report/hot.h"

#define DEFAULT_FUNCTIONS 10

static const struct argp_option options[] = {
	{ "hot", CLI_FIRST_KEY, "N", OPTION_ARG_OPTIONAL,
	  "List the N hottest functions of --samples or --check-profile", CLI_PROFILES },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	uint64_t *most = usage->input;
	if (key != CLI_FIRST_KEY)
		return ARGP_ERR_UNKNOWN;
	*most = DEFAULT_FUNCTIONS;
	if (argument && (!pd_parse_decimal(pd_bytes_of(argument), most) || !*most))
		argp_error(usage, "--hot=%s: give a number of functions, 1 or more", argument);
	return 0;
}

static enum cli_role prepare(struct cli *cli, void *most, const struct argp_state *usage)
{
	(void)usage;
	if (!*(const uint64_t *)most)
		return CLI_UNUSED;
	cli->needs_whole_profile = true;
	return CLI_ACTION;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	const uint64_t most = *(const uint64_t *)state;
	PD_SCOPED(pd_hot) hot = { 0 };
	PD_TRY(input->samples ? pd_hot_of_samples(input->samples, input->binary, most, &hot)
			      : pd_hot_of_profile(cli->checked_profile, input->binary, most, &hot));
	cli_begin_report(cli, input);
	pd_render_hot(&cli->out, &hot);
	return NULL;
}

const struct cli_command cli_hot = {
	.options = options,
	.state_size = sizeof(uint64_t),
	.parse = parse,
	.prepare = prepare,
	.run = run,
};
