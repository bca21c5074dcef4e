/* --stats. */
#include "cli/cli.h"
#include "report/stats.h"
#include "stats/lto.h"

enum {
	KEY_STATS = CLI_FIRST_KEY,
	KEY_PER_MODULE
};

static const struct argp_option options[] = {
	{ "stats", KEY_STATS, NULL, 0, "How stale the profile was: sums and ratios", CLI_READING },
	{ "per-module", KEY_PER_MODULE, NULL, 0, "Split --stats by module", CLI_READING_OPTIONS },
	{ 0 },
};

struct stats {
	bool is_wanted, per_module;
	struct pd_stat_sums total;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	(void)argument;
	struct stats *state = usage->input;
	state->is_wanted |= key == KEY_STATS;
	state->per_module |= key == KEY_PER_MODULE;
	return key == KEY_STATS || key == KEY_PER_MODULE ? 0 : ARGP_ERR_UNKNOWN;
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	(void)cli;
	(void)usage;
	const struct stats *state = opaque;
	return state->is_wanted ? CLI_ACTION : CLI_UNUSED;
}

static void warn_of_oddities(struct cli *cli, const struct pd_stats *stats)
{
	const struct pd_stat_pair *first = NULL;
	size_t count = 0;
	pd_vec_each(pair, &stats->pairs) {
		if (!pair->is_number && !count++)
			first = pair;
	}
	if (first)
		pd_warn(&cli->reporter,
			"%s: " PD_STATS_SECTION
			": a value of %.*s is not base64 of a 64-bit number%s; it is shown as stored and is in no sum",
			cli->out.file, PD_BYTES_ARG(first->key),
			count > 1 ? ", and so are others" : "");
}

static struct pd_error *show(struct cli *cli, const struct pd_stats *stats, size_t module)
{
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(pd_stat_sums_add(&sums, stats, module ? module - 1 : 0,
				module ? module : stats->modules.count));
	pd_render_stats(&cli->out, &sums, module);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct stats *state = opaque;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(input->binary, &stats));
	if (!stats->pairs.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "%s: " PD_STATS_SECTION " is empty; --set-stat adds a key",
				       cli->out.file);
	warn_of_oddities(cli, stats);
	pd_warn_double_count(stats, cli->out.file, &cli->reporter);
	cli_begin_report(cli, input);
	if (!state->per_module)
		PD_TRY(show(cli, stats, 0));
	for (size_t module = 1; state->per_module && module <= stats->modules.count; module++)
		PD_TRY(show(cli, stats, module));
	return cli->total ? pd_stat_sums_add(&state->total, stats, 0, stats->modules.count) : NULL;
}

static struct pd_error *finish(struct cli *cli, void *opaque)
{
	const struct stats *state = opaque;
	if (!state->total.modules)
		return NULL;
	if (cli->status == CLI_TROUBLE)
		pd_warn(&cli->reporter, "(total): it leaves out what could not be read");
	cli_begin_report(cli, NULL);
	pd_render_stats(&cli->out, &state->total, 0);
	return NULL;
}

static void release(void *opaque)
{
	struct stats *state = opaque;
	pd_stat_sums_deinit(&state->total);
}

const struct cli_command cli_stats = {
	.options = options,
	.state_size = sizeof(struct stats),
	.parse = parse,
	.prepare = prepare,
	.run = run,
	.finish = finish,
	.release = release,
};
