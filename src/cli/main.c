#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/options.h"

/* Inputs are mapped, so one that shrinks while it is read gives this signal. */
static void on_bus_error(int number)
{
	(void)number;
	static const char message[] =
		"probedump: a file shrank or became unreadable while it was being read; run again when nothing writes to it\n";
	const ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
	(void)written;
	_exit(CLI_TROUBLE);
}

/* argp prints --help through stdio and exits without looking. */
static void check_stdio(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return;
	if (errno != EPIPE)
		perror("probedump: standard output");
	_exit(CLI_TROUBLE);
}

static void run(struct cli *cli, struct cli_jobs *jobs)
{
	cli_jobs_each(job, jobs) {
		struct pd_error *error = job->role != CLI_UNUSED && job->command->start
						 ? job->command->start(cli, job->state)
						 : NULL;
		if (error) {
			cli_report(cli, error);
			return;
		}
	}
	pd_vec_each(path, &cli->files) {
		if (!cli->out.sink->error)
			cli_run_path(cli, jobs, *path);
	}
	cli->out.file = cli->files.count ? "(total)" : NULL;
	cli_jobs_each(job, jobs) {
		if (job->role != CLI_UNUSED && job->command->finish && !cli->out.sink->error)
			cli_report(cli, job->command->finish(cli, job->state));
	}
}

int main(int argc, char **argv)
{
	signal(SIGBUS, on_bus_error);
	atexit(check_stdio);
	PD_SCOPED(pd_sink) output = pd_sink_to_fd(STDOUT_FILENO);
	struct cli cli = { .out.sink = &output };
	PD_SCOPED(cli_jobs) jobs = { 0 };
	if (cli_jobs_init(&jobs)) {
		cli_parse_options(argc, argv, &cli, &jobs);
		run(&cli, &jobs);
	} else {
		cli_report(&cli, pd_no_memory());
	}

	const int code = pd_sink_flush(&output);
	if (code == EPIPE)
		cli_raise(&cli, CLI_TROUBLE);
	else if (code)
		cli_report(&cli, pd_error_system(code, "standard output"));
	pd_vec_free(&cli.files);
	pd_vec_free(&cli.functions);
	return (int)cli.status;
}
