#include "cli/run.h"

#include "cli/files.h"
#include "cli/inputs.h"
#include "cli/option_rules.h"
#include "report/passed_over.h"

static void list_passed_over(struct cli *cli)
{
	struct pd_table list = pd_passed_over_list(&cli->out);
	pd_vec_each(file, &cli->files) {
		if (file->is_passed_over &&
		    (pd_is_for_people(&cli->out) || cli->out.format == PD_JSON))
			pd_add_passed_over(&list, file->path);
		else if (file->is_passed_over)
			cli_note(cli, "%s: " PD_PASSED_OVER, file->path);
	}
	pd_table_end(&list);
}

static struct pd_error *run_steps(struct cli *cli)
{
	PD_TRY(cli_find_files(cli));
	cli_check_file_count(cli->args, cli_files_are_many(&cli->files));
	PD_SCOPED(cli_steps) steps = { 0 };
	PD_TRY(cli_steps_init(&steps, cli));
	cli->is_running = true;
	pd_vec_each(step, &steps) {
		if (step->command->start)
			PD_TRY(step->command->start(cli, step->state));
	}
	PD_TRY(cli_run_files(cli, &steps));
	cli->out.file = cli->args->files.count ? PD_TOTAL_NAME : NULL;
	pd_vec_each(step, &steps) {
		if (step->command->finish && !cli->out.sink->error)
			cli_report(cli, step->command->finish(cli, step->state));
	}
	list_passed_over(cli);
	return NULL;
}

/* A reviewer sees neither the exit status nor standard error, so Markdown opens with the outcome.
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
	cli_report(cli, run_steps(cli));
	cli->is_running = false;
	cli_files_deinit(&cli->files);
	cli->out.sink = sink;
	if (cli->out.format != PD_MARKDOWN)
		return;
	cli_report(cli, body.error ? pd_no_memory() : NULL);
	put_outcome(cli);
	pd_put_bytes(sink, pd_sink_bytes(&body));
}
