/* Messages and progress on standard error, and the exit status. */
#include "cli/diagnostics.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Work that is over sooner shows no progress. */
#define FIRST_PROGRESS_MS 400
#define NEXT_PROGRESS_MS 100

#define ERASE_LINE "\r\033[K"

/* Reports a failed allocation once, without allocating. */
static void note_no_memory(void *context)
{
	struct cli *cli = context;
	pd_sink_flush(cli->out.sink);
	if (!cli->out_of_memory)
		fputs("probedump: out of memory\n", stderr);
	cli->out_of_memory = true;
	cli_raise(cli, CLI_TROUBLE);
}

static void put_line(struct cli *cli, const char *label, const char *message)
{
	/* So that results and messages reach one terminal or log in the order they arose. */
	pd_sink_flush(cli->out.sink);
	PD_SCOPED(pd_sink) line = pd_sink_to_fd(STDERR_FILENO);
	pd_put(&line, cli->progress_shown ? ERASE_LINE "probedump: " : "probedump: ");
	cli->progress_shown = false;
	pd_put(&line, label);
	pd_put_escaped(&line, pd_bytes_of(message), PD_ESCAPE_TEXT);
	pd_put_char(&line, '\n');
	if (pd_sink_flush(&line) == ENOMEM)
		note_no_memory(cli);
}

void cli_raise(struct cli *cli, enum cli_status status)
{
	cli->status = PD_MAX(cli->status, status);
}

void cli_report(struct cli *cli, struct pd_error *error)
{
	if (!error)
		return;
	if (pd_error_is_no_memory(error))
		note_no_memory(cli);
	else
		put_line(cli, "", pd_error_message(error));
	/*
	 * Markdown is posted without standard error, so the message must be in it too, or a failed
	 * report would look complete.
	 */
	if (cli->out.format == PD_MARKDOWN) {
		pd_put(cli->out.sink, cli->has_report ? "\n" : "");
		cli->has_report = true;
		pd_put_mark(&cli->out, false);
		pd_put_text(&cli->out, pd_bytes_of(pd_error_message(error)));
		pd_put_char(cli->out.sink, '\n');
	}
	cli_raise(cli, pd_error_kind(error) == PD_ERROR_ABSENT ? CLI_NO : CLI_TROUBLE);
	pd_error_destroy(error);
}

void cli_note(struct cli *cli, const char *format, ...)
{
	if (cli_has(cli->args, OPT_QUIET))
		return;
	PD_SCOPED(pd_sink) text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	pd_put_vformat(&text, format, arguments);
	va_end(arguments);
	pd_put_char(&text, '\0');
	if (text.error)
		note_no_memory(cli);
	else
		put_line(cli, "", (const char *)text.data);
}

static void warn(void *context, const char *message)
{
	put_line(context, "warning: ", message);
}

static void show_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct cli *cli = context;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (!activity) {
		if (cli->progress_shown)
			fputs(ERASE_LINE, stderr);
		cli->progress_shown = false;
		cli->progress_due_ms = 0;
	} else if (!cli->progress_due_ms) {
		cli->progress_due_ms = now_ms + FIRST_PROGRESS_MS;
	} else if (now_ms >= cli->progress_due_ms) {
		if (total)
			fprintf(stderr, ERASE_LINE "%s: %.0f%%", activity,
				100 * (double)done / (double)total);
		else
			fprintf(stderr, ERASE_LINE "%s: %zu MiB", activity, (size_t)(done >> 20));
		cli->progress_shown = true;
		cli->progress_due_ms = now_ms + NEXT_PROGRESS_MS;
	}
}

struct pd_reporter cli_reporter(struct cli *cli)
{
	return (struct pd_reporter){ warn,
				     !cli_has(cli->args, OPT_QUIET) && isatty(STDERR_FILENO)
					     ? show_progress
					     : NULL,
				     cli, note_no_memory };
}
