#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/input_log.h"
#include "cli/inputs.h"
#include "cli/options.h"
#include "cli/output.h"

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

/* libdw asserts that it can grow a hash table. */
static void on_abort(int number)
{
	if (errno != ENOMEM) { // NOLINT(bugprone-signal-handler,cert-sig30-c): abort is synchronous
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	static const char message[] = "probedump: out of memory\n";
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

static bool is_running;

/* When libdw's own allocator runs out of memory, it exits with 1, which here means "no". */
static void check_early_exit(void)
{
	if (!is_running)
		return;
	cli_output_abandon();
	_exit(CLI_TROUBLE);
}

/* The next file to be opened would get a closed stream's number, and all that is meant for it. */
static const char *plug_closed_streams(void)
{
	static const char *const names[] = { "input", "output", "error" };
	const char *closed = NULL;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			continue;
		closed = names[fd];
		/* It can be neither read nor written, just as when it was closed. */
		if (open("/", O_PATH) != fd)
			_exit(CLI_TROUBLE);
	}
	return closed;
}

static void run(struct cli *cli, struct cli_jobs *jobs)
{
	cli_jobs_each(job, jobs)
		cli->actions += job->role == CLI_ACTION;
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
		cli_input_log_next_file();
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
	signal(SIGABRT, on_abort);
	atexit(check_stdio);
	atexit(check_early_exit);
	PD_SCOPED(pd_sink) output = pd_sink_to_fd(STDOUT_FILENO);
	struct cli cli = { .out.sink = &output, .closed_stream = plug_closed_streams() };
	PD_SCOPED(cli_jobs) jobs = { 0 };
	if (cli_jobs_init(&jobs)) {
		cli_parse_options(argc, argv, &cli, &jobs);
		is_running = true;
		cli_input_log_start();
		run(&cli, &jobs);
		cli_input_log_stop();
		is_running = false;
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
