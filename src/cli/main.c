/*
 * The program: it guards the process against signals and closed streams, reads the command line,
 * runs the commands on each FILE, and returns the exit status.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/parallel.h"
#include "cli/diagnostics.h"
#include "cli/help.h"
#include "cli/input_log.h"
#include "cli/option_rules.h"
#include "cli/run.h"
#include "cli/temporary.h"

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

/* libdw aborts when it cannot grow a hash table. Report that as the lack of memory that it is. */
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

/* Help is printed through stdio, whose failed writes show only here. */
static void check_stdio(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return;
	if (errno != EPIPE)
		perror("probedump: standard output");
	_exit(CLI_TROUBLE);
}

static const struct cli *running;

/*
 * When libdw's own allocator runs out of memory, it exits with 1, which is this program's status
 * for a failed check.
 */
static void check_early_exit(void)
{
	if (!running || !running->is_running)
		return;
	cli_temporary_remove();
	_exit(CLI_TROUBLE);
}

/*
 * If a standard stream is closed, the next file to be opened gets its descriptor, and with it the
 * stream's output. This fills such descriptors, and returns the name of the last one, or NULL.
 */
static const char *plug_closed_streams(void)
{
	static const char *const names[] = { "input", "output", "error" };
	const char *closed = NULL;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			continue;
		closed = names[fd];
		/*
		 * With these flags, the descriptor can be neither read nor written, just as when it
		 * was closed.
		 */
		if (open("/", O_PATH) != fd)
			_exit(CLI_TROUBLE);
	}
	return closed;
}

static bool wants_color(const struct cli *cli)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	const enum cli_when when = cli_choice(cli->args, OPT_COLOR);
	if (when != CLI_AUTO)
		return when == CLI_ALWAYS;
	return cli->out.is_terminal && !(no_color && *no_color) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

/* Applies the options that belong to no one command. */
static struct pd_error *configure(struct cli *cli)
{
	const struct cli_args *args = cli->args;
	cli->output = args->values[OPT_OUTPUT];
	cli->reporter = cli_reporter(cli);
	cli->out.format = cli_choice(args, OPT_FORMAT);
	cli->out.is_terminal = isatty(STDOUT_FILENO);
	cli->out.color = wants_color(cli) && cli->out.format == PD_TEXT;
	cli->out.short_names = cli_has(args, OPT_SHORT_NAMES) ||
			       (pd_is_for_people(&cli->out) && !cli_has(args, OPT_DEMANGLE) &&
				!cli_has(args, OPT_NO_DEMANGLE));
	cli->out.demangle = cli_has(args, OPT_DEMANGLE) || cli->out.short_names;
	cli->out.shows_placement = cli_has(args, OPT_SHOW_PLACEMENT);
	const char *limit = args->values[OPT_LIMIT];
	cli->out.limit = limit && !strcasecmp(limit, "all")
				 ? SIZE_MAX
				 : cli_count(args, OPT_LIMIT, "rows (or all)", 0);
	const uint64_t jobs = cli_count(args, OPT_JOBS, "threads", pd_available_jobs());
	const char *directories = args->values[OPT_DEBUG_DIRECTORY];
	cli->binary_options = (struct pd_binary_options){
		.jobs = (uint32_t)PD_MIN(jobs, PD_MAX_JOBS),
		.debug_file = args->values[OPT_DEBUG_FILE],
		.debug_directories = directories ? directories : PD_DEBUG_DIRECTORY,
		.has_named_directories = directories,
		.reporter = &cli->reporter,
		.quiet_placement = cli_has(args, OPT_QUIET),
	};
	pd_vec_each(arg, &args->in_order) {
		if (arg->id == OPT_FUNCTION && !pd_vec_push(&cli->functions, arg->value))
			return pd_no_memory();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	signal(SIGBUS, on_bus_error);
	signal(SIGABRT, on_abort);
	atexit(check_stdio);
	atexit(check_early_exit);
	PD_SCOPED(pd_sink) output = pd_sink_to_fd(STDOUT_FILENO);
	PD_SCOPED(cli_args) args = { 0 };
	struct cli cli = { .args = &args,
			   .out.sink = &output,
			   .closed_stream = plug_closed_streams() };
	cli_args_parse(&args, argc, argv);
	if (cli_print_help(&args))
		return CLI_DONE;
	cli_check_options(&args);

	cli_report(&cli, configure(&cli));
	cli_input_log_start(cli.output);
	running = &cli;
	if (cli.status == CLI_DONE)
		cli_run(&cli);
	running = NULL;
	cli_temporary_forget();
	cli_input_log_stop();

	const int code = pd_sink_flush(&output);
	if (code == EPIPE)
		cli_raise(&cli, CLI_TROUBLE);
	else if (code)
		cli_report(&cli, pd_error_system(code, "standard output"));
	pd_vec_free(&cli.functions);
	return (int)cli.status;
}
