#include "cli/run.h"

#include <unistd.h>

#include "cli/files.h"
#include "cli/inputs.h"
#include "cli/option_rules.h"
#include "cli/output.h"
#include "report/passed_over.h"

/* tsv has no rows for the list. It gets notes instead, if a verdict or a sum would hide the gap. */
static void list_passed_over(struct cli *cli, const struct cli_steps *steps)
{
	const bool needs_notes = cli_steps_have_check(steps) || cli_has(cli->args, OPT_TOTAL);
	struct pd_table list = pd_passed_over_list(&cli->out);
	pd_vec_each(file, &cli->files) {
		if (file->is_passed_over &&
		    (pd_is_for_people(&cli->out) || cli->out.format == PD_JSON))
			pd_add_passed_over(&list, file->path);
		else if (file->is_passed_over && needs_notes)
			cli_note(cli, "%s: " PD_PASSED_OVER, file->path);
	}
	pd_table_end(&list);
}

/* A report in the middle of a profile or a binary would spoil it, so it goes to standard error. */
static struct pd_error *keep_reports_off_the_output(struct cli *cli, const struct cli_steps *steps,
						    struct pd_sink *reports)
{
	const bool is_binary = cli->output && cli_steps_edit(steps);
	if (!cli_shares_standard_output(cli) || (is_binary && cli_has(cli->args, OPT_DRY_RUN)))
		return NULL;
	if (is_binary && cli_steps_have_report(steps))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the binary and a report would both go to standard output; name a file with -o",
			cli->output);
	cli->reports_to_stderr = true;
	cli->output = cli->output ? cli->output : "-";
	pd_sink_deinit(reports);
	*reports = pd_sink_to_fd(STDERR_FILENO);
	cli->out.is_terminal = isatty(STDERR_FILENO);
	cli->out.color &= cli->out.is_terminal;
	return NULL;
}

/*
 * Puts the outputs in place only if the run has succeeded. Otherwise the next make would take a bad
 * file for a good one.
 */
static void commit(struct cli *cli, const struct cli_steps *steps)
{
	if (cli->has_closed_output && pd_sink_flush(cli->out.sink))
		cli_raise(cli, CLI_TROUBLE);
	if (cli->has_closed_output && cli->status != CLI_DONE)
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT,
						"nothing was written, because the run failed"));
	pd_vec_each(step, steps) {
		if (step->command->commit && cli->status == CLI_DONE)
			cli_report(cli, step->command->commit(cli, step->state));
	}
	cli_output_end_run(cli);
}

/* `reports` is the sink that reports end up in, though cli->out.sink may gather them first. */
static struct pd_error *run_steps(struct cli *cli, struct cli_steps *steps, struct pd_sink *reports)
{
	PD_TRY(cli_find_files(cli));
	cli_check_file_count(cli->args, cli_files_are_many(&cli->files));
	PD_TRY(cli_steps_init(steps, cli));
	PD_TRY(keep_reports_off_the_output(cli, steps, reports));
	cli->is_running = true;
	pd_vec_each(step, steps) {
		if (step->command->start)
			PD_TRY(step->command->start(cli, step->state));
	}
	PD_TRY(cli_run_files(cli, steps));
	cli->out.file = cli->args->files.count ? PD_TOTAL_NAME : NULL;
	pd_vec_each(step, steps) {
		if (step->command->finish && !cli->out.sink->error)
			cli_report(cli, step->command->finish(cli, step->state));
	}
	list_passed_over(cli, steps);
	return NULL;
}

/*
 * A reviewer sees neither the exit status nor standard error, so Markdown opens with the outcome.
 */
static void put_outcome(const struct cli *cli)
{
	const bool is_check = cli_has(cli->args, OPT_FAIL_IF) || cli_has(cli->args, OPT_VERIFY);
	if (!is_check && cli->status != CLI_TROUBLE)
		return;
	pd_begin_heading(&cli->out, 3);
	pd_put_mark(&cli->out, cli->status == CLI_DONE);
	pd_say(&cli->out, "%s\n\n",
	       cli->status == CLI_DONE ? "The PGO check passed"
	       : cli->status == CLI_NO ? "The PGO check failed"
				       : "The PGO report is incomplete");
}

void cli_run(struct cli *cli)
{
	struct pd_sink *sink = cli->out.sink;
	PD_SCOPED(pd_sink) body = { 0 };
	if (cli->out.format == PD_MARKDOWN)
		cli->out.sink = &body;
	struct cli_steps steps = { 0 };
	cli_report(cli, run_steps(cli, &steps, sink));
	commit(cli, &steps);
	cli_steps_deinit(&steps);
	cli->is_running = false;
	cli_files_deinit(&cli->files);
	cli->out.sink = sink;
	if (cli->out.format != PD_MARKDOWN)
		return;
	cli_report(cli, body.error ? pd_no_memory() : NULL);
	put_outcome(cli);
	pd_put_bytes(sink, pd_sink_bytes(&body));
}
