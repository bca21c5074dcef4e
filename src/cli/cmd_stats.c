/*
 * --stats shows the sums and ratios of .llvm_stats: for each file, for each of its modules with
 * --per-module, and over all files with --total. For people, many files give one row each.
 */
#include "binary/counters.h"
#include "cli/cli.h"
#include "report/stats.h"
#include "stats/lto.h"

struct stats_run {
	struct pd_stat_sums total; /* without --total, only its labels are shown, below a ranking */
	struct pd_module_copies copies;
	struct pd_ranking ranking;
	/* With --total: of the current file, or of any member of the current archive. */
	bool needs_counters, has_counters;
	bool omits_a_file; /* one has probes and no stats, so a total would hide it */
};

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

static struct pd_error *show_modules(struct cli *cli, const struct cli_input *input,
				     const struct pd_stats *stats)
{
	cli_begin_report(cli, input);
	for (size_t module = 0; module < stats->modules.count; module++) {
		PD_SCOPED(pd_stat_sums) sums = { 0 };
		PD_TRY(pd_stat_sums_add(&sums, stats, module, module + 1));
		pd_render_stats(&cli->out, &sums,
				(struct pd_ratio_context){ .module = module + 1 });
	}
	return NULL;
}

static struct pd_error *show_file(struct cli *cli, struct stats_run *state,
				  const struct cli_input *input, const struct pd_stats *stats)
{
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(pd_stat_sums_add(&sums, stats, 0, stats->modules.count));
	const struct pd_ratio_context context = { .baseline = cli_baseline(cli, input) };
	if (pd_is_for_people(&cli->out) && cli_is_one_of_many(cli, input))
		return pd_rank_stats(&state->ranking, cli->out.file, &sums, context);
	/* For people, the total of one file would only repeat its report. */
	if (pd_is_for_people(&cli->out) && cli_has(cli->args, OPT_TOTAL))
		return NULL;
	cli_begin_report(cli, input);
	pd_render_stats(&cli->out, &sums, context);
	return NULL;
}

static void end_file(struct cli *cli, struct stats_run *state)
{
	if (state->needs_counters && !state->has_counters) {
		state->omits_a_file = true;
		cli_report(
			cli,
			pd_error_create(
				PD_ERROR_ABSENT,
				"%s: cannot be in the total: it has probes and no stats; compile it with -fprofile-sample-use and -mllvm -persist-profile-staleness",
				cli->out.file));
	}
	state->needs_counters = state->has_counters = false;
}

static struct pd_error *end_archive(struct cli *cli, void *state, bool is_partial)
{
	(void)is_partial;
	end_file(cli, state);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct stats_run *state = opaque;
	if (cli_has(cli->args, OPT_TOTAL)) {
		state->needs_counters |= cli_has_probes_or_stats(input->binary);
		state->has_counters |= pd_binary_has_counters(input->binary);
	}
	if (!input->is_member)
		end_file(cli, state);
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(input->binary, &stats));
	if (!stats->modules.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "%s: " PD_STATS_SECTION " is empty; --set-stat adds a key",
				       cli->out.file);
	warn_of_non_numbers(cli, stats);
	if (!cli_has(cli->args, OPT_PER_MODULE) || cli_has(cli->args, OPT_TOTAL))
		PD_TRY(pd_require_counted_once(stats, cli->out.file));
	if (stats->repeats)
		cli_note(cli, "%s: " PD_LEFT_OUT_REPEATS, cli->out.file, stats->repeats,
			 pd_plural(stats->repeats));
	PD_TRY(cli_has(cli->args, OPT_PER_MODULE) ? show_modules(cli, input, stats)
						  : show_file(cli, state, input, stats));
	return cli_has(cli->args, OPT_TOTAL) || (pd_is_for_people(&cli->out) && stats->labels.count)
		       ? cli_add_to_total(&state->total, &state->copies, input, stats)
		       : NULL;
}

static struct pd_error *finish(struct cli *cli, void *opaque)
{
	struct stats_run *state = opaque;
	const bool has_rows = pd_ranking_count(&state->ranking);
	const bool wants_total = cli_has(cli->args, OPT_TOTAL) && state->total.modules;
	if (!wants_total && !has_rows)
		return NULL;
	const bool has_total = wants_total && cli->status != CLI_TROUBLE && !state->omits_a_file;
	if (has_total)
		PD_TRY(cli_require_whole_baseline(cli));
	if (has_total || has_rows)
		cli_begin_report(cli, NULL);
	if (has_total)
		pd_render_stats(&cli->out, &state->total,
				(struct pd_ratio_context){ .baseline = cli_baseline(cli, NULL) });
	else if (has_rows)
		pd_put_ranking_verdict(&cli->out, &state->ranking);
	if (has_rows)
		pd_put_ranking(&cli->out, &state->ranking);
	if (has_rows && !has_total)
		pd_put_labels(&cli->out, &state->total);
	if (wants_total && !has_total)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"there is no total, since a file %s; mend it or leave it out",
			state->omits_a_file ? "lacks its stats" : "could not be read");
	return NULL;
}

static void release(void *opaque)
{
	struct stats_run *state = opaque;
	pd_stat_sums_deinit(&state->total);
	pd_module_copies_deinit(&state->copies);
	pd_ranking_deinit(&state->ranking);
}

const struct cli_command cli_stats = {
	.state_size = sizeof(struct stats_run),
	.run = run,
	.end_archive = end_archive,
	.finish = finish,
	.release = release,
};
