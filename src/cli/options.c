/* Parses the command line with argp, from the table that option_list.h expands to. */
#include "cli/options.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "edit/edit.h"
#include "report/output/out.h"

/* argp's key for an option without a letter is this plus its ID. */
#define FIRST_LONG_KEY 0x100
#define EXIT_BAD_USAGE 2

#define OPTION(...)
#define COMMAND(command, ...) extern const struct cli_command command;
#include "cli/option_list.h"

#define BIT(id) CLI_BIT(OPT_##id)
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum {
	TEXT = 1 << PD_TEXT,
	TSV = 1 << PD_TSV,
	JSON = 1 << PD_JSON,
	LLVM = 1 << PD_LLVM,
	MARKDOWN = 1 << PD_MARKDOWN,
};

const struct cli_option cli_options[CLI_OPTION_COUNT] = {
#define OPTION(id, ...) [OPT_##id] = { .name = __VA_ARGS__ },
#define COMMAND(runs, id, ...) [OPT_##id] = { .command = &(runs), __VA_ARGS__ },
#include "cli/option_list.h"
};

static char program_name[] = "probedump";

static void put_error_text(struct pd_bytes text, enum pd_escape style)
{
	PD_SCOPED(pd_sink) sink = pd_sink_to_fd(STDERR_FILENO);
	pd_put_escaped(&sink, text, style);
	pd_sink_flush(&sink);
}

void cli_bad_usage(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *message = pd_format_text(format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s: ", program_name);
	put_error_text(pd_bytes_of(message ? message : "out of memory"), PD_ESCAPE_TEXT);
	fputc('\n', stderr);
	argp_help(&(struct argp){ 0 }, stderr, ARGP_HELP_SEE, program_name);
	exit(EXIT_BAD_USAGE);
}

uint32_t cli_choice(const struct cli_args *args, enum cli_option_id id)
{
	const char *const *choices = cli_options[id].choices;
	assert(choices);
	uint32_t count = 0;
	for (; choices[count]; count++) {
		if (!args->values[id] || !strcasecmp(args->values[id], choices[count]))
			return count;
	}
	PD_SCOPED(pd_sink) list = { 0 };
	for (uint32_t i = 0; i < count; i++)
		pd_put_format(&list, "%s%s", cli_list_separator(i, count), choices[i]);
	cli_bad_usage("--%s=%s: choose %.*s", cli_options[id].name, args->values[id],
		      PD_BYTES_ARG(pd_sink_bytes(&list)));
}

uint64_t cli_count(const struct cli_args *args, enum cli_option_id id, const char *unit,
		   uint64_t fallback)
{
	const char *text = args->values[id];
	uint64_t count = fallback;
	if (text && (!pd_parse_decimal(pd_bytes_of(text), &count) || !count))
		cli_bad_usage("--%s=%s: give a number of %s, 1 or more", cli_options[id].name, text,
			      unit);
	return count;
}

static int key_of(enum cli_option_id id)
{
	return cli_options[id].letter ? cli_options[id].letter : FIRST_LONG_KEY + (int)id;
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t record(int key, char *value, struct argp_state *state)
{
	struct cli_args *args = state->input;
	if (key == ARGP_KEY_ARG)
		return pd_vec_push(&args->files, value) ? 0 : ENOMEM;
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
		if (key != key_of(id))
			continue;
		args->repeated |= args->given & CLI_BIT(id);
		args->given |= CLI_BIT(id);
		args->values[id] = value;
		return pd_vec_push(&args->in_order, (struct cli_arg){ id, value }) ? 0 : ENOMEM;
	}
	return ARGP_ERR_UNKNOWN;
}

/* Marks the rows named "option=choice" that hold. */
static void mark_choices(struct cli_args *args)
{
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
		const char *equals = strchr(cli_options[id].name, '=');
		const enum cli_option_id parent = cli_options[id].choice_of;
		if (equals && cli_has(args, parent) &&
		    !strcmp(equals + 1, cli_options[parent].choices[cli_choice(args, parent)]))
			args->given |= CLI_BIT(id);
	}
}

static ssize_t write_escaped(void *unused, const char *text, size_t size)
{
	(void)unused;
	put_error_text((struct pd_bytes){ (const uint8_t *)text, size }, PD_ESCAPE_CONTROLS);
	return (ssize_t)size;
}

/* getopt quotes an unknown option byte for byte, so it gets a stderr that escapes. */
static error_t parse_escaping_errors(const struct argp *argp, int argc, char **argv,
				     struct cli_args *args)
{
	FILE *escaping = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_escaped });
	if (!escaping)
		return ENOMEM;
	setlinebuf(escaping);
	FILE *plain = stderr;
	stderr = escaping;
	const error_t code = argp_parse(argp, argc, argv, ARGP_NO_HELP, NULL, args);
	stderr = plain;
	fclose(escaping);
	return code;
}

struct argp_option cli_argp_option(enum cli_option_id id)
{
	const struct cli_option *option = &cli_options[id];
	return (struct argp_option){ .name = option->name,
				     .key = key_of(id),
				     .arg = option->value,
				     .flags = option->is_value_optional ? OPTION_ARG_OPTIONAL : 0,
				     .doc = option->help,
				     .group = (int)option->group };
}

void cli_args_parse(struct cli_args *args, int argc, char **argv)
{
	/* The extra entry stays zeroed, which ends the table. */
	struct argp_option table[CLI_OPTION_COUNT + 1] = { 0 }, *next = table;
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
		if (cli_options[id].help)
			*next++ = cli_argp_option(id);
	}
	const struct argp argp = { .options = table, .parser = record };

	/* getopt starts its messages with argv[0], which may be a long path. */
	argv[0] = program_name;
	argp_err_exit_status = EXIT_BAD_USAGE;
	const error_t code = parse_escaping_errors(&argp, argc, argv, args);
	if (code)
		argp_failure(NULL, EXIT_BAD_USAGE, code, "cannot read the command line");
	mark_choices(args);
}

void cli_args_deinit(struct cli_args *args)
{
	pd_vec_free(&args->in_order);
	pd_vec_free(&args->files);
}
