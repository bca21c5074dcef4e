/*
 * --stats shows the sums and ratios of .llvm_stats: for each file, for each of its modules with
 * --per-module, and over all files with --total.
 */
#include "cli/cli.h"
#include "report/stats.h"
#include "stats/lto.h"

static void warn_of_non_numbers(struct cli *cli, const struct pd_stats *stats)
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

/* `module` counts from 1. With 0, the sums of all modules are shown. */
static struct pd_error *show(struct cli *cli, const struct pd_stats *stats, size_t module)
{
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(pd_stat_sums_add(&sums, stats, module ? module - 1 : 0,
				module ? module : stats->modules.count));
	pd_render_stats(&cli->out, &sums, module);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *total, struct cli_input *input)
{
	const bool per_module = cli_has(cli->args, OPT_PER_MODULE);
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(input->binary, &stats));
	if (!stats->pairs.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "%s: " PD_STATS_SECTION " is empty; --set-stat adds a key",
				       cli->out.file);
	warn_of_non_numbers(cli, stats);
	pd_warn_double_count(stats, cli->out.file, &cli->reporter);
	cli_begin_report(cli, input);
	if (!per_module)
		PD_TRY(show(cli, stats, 0));
	for (size_t module = 1; per_module && module <= stats->modules.count; module++)
		PD_TRY(show(cli, stats, module));
	return cli_has(cli->args, OPT_TOTAL)
		       ? pd_stat_sums_add(total, stats, 0, stats->modules.count)
		       : NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	const struct pd_stat_sums *total = state;
	if (!total->modules)
		return NULL;
	if (cli->status == CLI_TROUBLE)
		pd_warn(&cli->reporter, "(total): it leaves out what could not be read");
	cli_begin_report(cli, NULL);
	pd_render_stats(&cli->out, total, 0);
	return NULL;
}

static void release(void *total)
{
	pd_stat_sums_deinit(total);
}

const struct cli_command cli_stats = {
	.state_size = sizeof(struct pd_stat_sums),
	.run = run,
	.finish = finish,
	.release = release,
};
