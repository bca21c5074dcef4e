/* The options that commands share, and the checks of the command line as a whole. */
#include "cli/options.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/parallel.h"
#include "cli/actions.h"
#include "cli/diagnostics.h"

/* The C library must see it. */
__attribute__((visibility("default"))) const char *argp_program_version = "probedump " PD_VERSION;

enum {
	KEY_FORMAT = CLI_FIRST_KEY,
	KEY_COLOR,
	KEY_FUNCTION,
	KEY_SHORT_NAMES,
	KEY_SHOW_PLACEMENT,
	KEY_TOTAL,
	KEY_DEBUG_FILE,
	KEY_DEBUG_DIRECTORY,
	KEY_PROFILE_FORMAT,
	KEY_MD5_NAMES,
	KEY_COMPRESS,
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "Read (the default is --summary):", CLI_READING },
	{ NULL, 0, NULL, 0, "Options for reading:", CLI_READING_OPTIONS },
	{ NULL, 0, NULL, 0, "Edit:", CLI_WRITING },
	{ NULL, 0, NULL, 0, "Options for editing:", CLI_WRITING_OPTIONS },
	{ NULL, 0, NULL, 0, "Check:", CLI_CHECKING },
	{ NULL, 0, NULL, 0, "Profiles:", CLI_PROFILES },
	{ NULL, 0, NULL, 0, "Options for writing a profile:", CLI_PROFILE_OPTIONS },
	{ NULL, 0, NULL, 0, "General:", CLI_GENERAL },
	{ "function", KEY_FUNCTION, "PATTERN", 0, "Only this name, glob or GUID; repeatable",
	  CLI_READING_OPTIONS },
	{ "demangle", 'C', NULL, 0, "Show C++ and Rust names readably", CLI_READING_OPTIONS },
	{ "short-names", KEY_SHORT_NAMES, NULL, 0,
	  "Demangle, without parameters and template arguments", CLI_READING_OPTIONS },
	{ "show-placement", KEY_SHOW_PLACEMENT, NULL, 0, "Mark guessed probes in tsv and llvm too",
	  CLI_READING_OPTIONS },
	{ "total", KEY_TOTAL, NULL, 0, "Sum stats and checks over all the files",
	  CLI_READING_OPTIONS },
	{ "debug-file", KEY_DEBUG_FILE, "FILE", 0, "Take what FILE lacks from this debug file",
	  CLI_READING_OPTIONS },
	{ "debug-file-directory", KEY_DEBUG_DIRECTORY, "DIRS", 0,
	  "Seek debug files here, not in /usr/lib/debug", CLI_READING_OPTIONS },
	{ "output", 'o', "FILE", 0, "Write the new binary or profile here", CLI_WRITING_OPTIONS },
	{ "profile-format", KEY_PROFILE_FORMAT, "FORM", 0, "text (default) or extbinary",
	  CLI_PROFILE_OPTIONS },
	{ "md5-names", KEY_MD5_NAMES, NULL, 0, "In extbinary, store GUIDs for names",
	  CLI_PROFILE_OPTIONS },
	{ "compress", KEY_COMPRESS, NULL, 0, "In extbinary, compress the sections",
	  CLI_PROFILE_OPTIONS },
	{ "format", KEY_FORMAT, "FORMAT", 0, "text (default), tsv, json or llvm", CLI_GENERAL },
	{ "color", KEY_COLOR, "WHEN", 0, "auto (default), always or never", CLI_GENERAL },
	{ "jobs", 'j', "N", 0, "Use N threads (default: one a core)", CLI_GENERAL },
	{ "quiet", 'q', NULL, 0, "No accounts, progress or placement warnings", CLI_GENERAL },
	{ 0 },
};

static const char documentation[] =
	"Read and edit the sections that clang writes for sample-based PGO.\n\n"
	"How stale was the profile of this build?\n"
	"  probedump --stats a.out\n"
	"Which source blocks are at these addresses?\n"
	"  probedump --probes-for-address=0x1139,main+0x1c --nearest -l a.out\n"
	"Make a profile from perf's samples:\n"
	"  probedump --samples=perf.data --profile a.out -o a.prof\n\n"
	"Probes need clang -g -fpseudo-probe-for-profiling."
	"\vMore examples:\n"
	"  probedump --check-profile=a.prof -l --fail-if='lost-samples>5%' a.out\n"
	"  probedump --pin -o pinned.out a.out\n\n"
	"Exit status: 0 done, 1 the answer is no, 2 trouble. See probedump(1).";

enum color {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER
};

struct parsing {
	struct cli *cli;
	struct cli_jobs *jobs;
	enum color color;
	struct cli_givens givens;
	struct command_parsing {
		struct parsing *parsing;
		const struct cli_job *job;
	} commands[CLI_MOST_COMMANDS];
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
error_t cli_parse_flag(int key, char *argument, struct argp_state *usage)
{
	(void)argument;
	if (key != CLI_FIRST_KEY)
		return ARGP_ERR_UNKNOWN;
	*(bool *)usage->input = true;
	return 0;
}

enum cli_role cli_prepare_flag(struct cli *cli, void *is_given, const struct argp_state *usage)
{
	(void)cli;
	(void)usage;
	return *(const bool *)is_given ? CLI_ACTION : CLI_UNUSED;
}

uint32_t cli_choose(const char *option, const char *word, const char *const *choices,
		    const struct argp_state *usage)
{
	PD_SCOPED(pd_sink) list = { 0 };
	for (uint32_t i = 0; choices[i]; i++) {
		if (!strcasecmp(word, choices[i]))
			return i;
		pd_put(&list, !i ? "" : choices[i + 1] ? ", " : " or ");
		pd_put(&list, choices[i]);
	}
	argp_error(usage, "%s=%s: choose %.*s", option, word, PD_BYTES_ARG(pd_sink_bytes(&list)));
	return 0;
}

void cli_claim(const char **user, const char *option, const struct argp_state *usage)
{
	if (*user)
		argp_error(usage,
			   "%s and %s cannot share one standard input or -o; use a run for each",
			   *user, option);
	*user = option;
}

static uint32_t parse_jobs(const char *text, const struct argp_state *usage)
{
	uint64_t jobs = 0;
	if (!pd_parse_decimal(pd_bytes_of(text), &jobs) || !jobs)
		argp_error(usage, "--jobs=%s: give a number of threads, 1 or more", text);
	return (uint32_t)PD_MIN(jobs, PD_MAX_JOBS);
}

static void settle_output(struct cli *cli, enum color color)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	cli->out.is_terminal = isatty(STDOUT_FILENO);
	const bool suits = cli->out.is_terminal && !(no_color && *no_color) &&
			   !(terminal && !strcmp(terminal, "dumb"));
	cli->out.color = cli->out.format == PD_TEXT &&
			 (color == COLOR_ALWAYS || (color == COLOR_AUTO && suits));
	cli->reporter = cli_reporter(cli);
	cli->binary_options.reporter = &cli->reporter;
	cli->binary_options.quiet_placement = cli->quiet;
}

/* Of one option only the first and the last are kept, so a long list costs little to check. */
static error_t remember(struct cli_givens *givens, struct cli_given given)
{
	size_t repeats = 0;
	pd_vec_each(earlier, givens) {
		if (!strcmp(earlier->name, given.name) && ++repeats == 2) {
			*earlier = given;
			return 0;
		}
	}
	return pd_vec_push(givens, given) ? 0 : ENOMEM;
}

static error_t remember_key(struct parsing *parsing, const struct argp_option *table, int key,
			    const char *argument)
{
	for (; table->name || table->doc; table++) {
		if (table->name && table->key == key)
			return remember(&parsing->givens,
					(struct cli_given){ table->name, argument });
	}
	return 0;
}

static error_t assign_roles(struct parsing *parsing, const struct argp_state *usage)
{
	struct cli *cli = parsing->cli;
	bool has_role[CLI_STANDALONE + 1] = { false };
	cli_jobs_each(job, parsing->jobs) {
		job->role = job->command->prepare(cli, job->state, usage);
		has_role[job->role] = true;
	}
	if (!cli->files.count && (has_role[CLI_ACTION] || !has_role[CLI_STANDALONE]))
		argp_error(usage,
			   "no FILE; name an executable, a library, an object or an archive");
	cli_jobs_each(job, parsing->jobs) {
		if (job->command == &cli_summary && cli->files.count && !has_role[CLI_ACTION]) {
			job->role = CLI_ACTION;
			if (remember(&parsing->givens, (struct cli_given){ "summary", NULL }))
				return ENOMEM;
		}
	}
	cli_check_actions(cli, &parsing->givens, usage);
	cli->reads_other_guids = cli_reads_other_guids(&parsing->givens);
	return 0;
}

static error_t parse_command(int key, char *argument, struct argp_state *usage)
{
	const struct command_parsing *input = usage->input;
	const struct cli_command *command = input->job->command;
	if (remember_key(input->parsing, command->options, key, argument))
		return ENOMEM;
	usage->input = input->job->state;
	return command->parse(key, argument, usage);
}

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	static const char *const colors[] = { "auto", "always", "never", NULL };
	static const char *const forms[] = { "text", "extbinary", NULL };
	struct parsing *parsing = usage->input;
	struct cli *cli = parsing->cli;
	if (remember_key(parsing, options, key, argument))
		return ENOMEM;
	switch (key) {
	case ARGP_KEY_INIT:
		for (size_t i = 0; i < parsing->jobs->count; i++) {
			parsing->commands[i] =
				(struct command_parsing){ parsing, &parsing->jobs->items[i] };
			usage->child_inputs[i] = &parsing->commands[i];
		}
		return 0;
	case KEY_FORMAT:
		cli->out.format = cli_choose("--format", argument, cli_format_names, usage);
		return 0;
	case KEY_COLOR:
		parsing->color = cli_choose("--color", argument, colors, usage);
		return 0;
	case KEY_FUNCTION:
		return pd_vec_push(&cli->functions, argument) ? 0 : ENOMEM;
	case KEY_DEBUG_FILE:
		cli->binary_options.debug_file = argument;
		return 0;
	case KEY_DEBUG_DIRECTORY:
		cli->binary_options.debug_directories = argument;
		return 0;
	case KEY_PROFILE_FORMAT:
		cli->binary_profile = cli_choose("--profile-format", argument, forms, usage);
		return 0;
	case KEY_MD5_NAMES:
		cli->md5_names = true;
		return 0;
	case KEY_COMPRESS:
		cli->compress = true;
		return 0;
	case KEY_TOTAL:
		cli->total = true;
		return 0;
	case 'C':
		cli->out.demangle = true;
		return 0;
	case KEY_SHORT_NAMES:
		cli->out.demangle = cli->out.short_names = true;
		return 0;
	case KEY_SHOW_PLACEMENT:
		cli->out.shows_placement = true;
		return 0;
	case 'j':
		cli->binary_options.jobs = parse_jobs(argument, usage);
		return 0;
	case 'o':
		cli->output = argument;
		return 0;
	case 'q':
		cli->quiet = true;
		return 0;
	case ARGP_KEY_ARG:
		return pd_vec_push(&cli->files, argument) ? 0 : ENOMEM;
	case ARGP_KEY_END:
		settle_output(cli, parsing->color);
		return assign_roles(parsing, usage);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void cli_parse_options(int argc, char **argv, struct cli *cli, struct cli_jobs *jobs)
{
	struct argp parsers[CLI_MOST_COMMANDS];
	struct argp_child children[CLI_MOST_COMMANDS + 1] = { 0 };
	for (size_t i = 0; i < jobs->count; i++) {
		const struct cli_command *command = jobs->items[i].command;
		parsers[i] = (struct argp){ .options = command->options, .parser = parse_command };
		children[i].argp = &parsers[i];
	}
	const struct argp argp = { .options = options,
				   .parser = parse,
				   .args_doc = "FILE...",
				   .doc = documentation,
				   .children = children };
	struct parsing parsing = { .cli = cli, .jobs = jobs, .color = COLOR_AUTO };
	cli->binary_options.jobs = pd_available_jobs();
	cli->binary_options.debug_directories = PD_DEBUG_DIRECTORY;

	/* getopt starts its messages with argv[0], which may be a long path. */
	static char name[] = "probedump";
	argv[0] = name;
	argp_err_exit_status = CLI_TROUBLE;
	const error_t code = argp_parse(&argp, argc, argv, 0, NULL, &parsing);
	pd_vec_free(&parsing.givens);
	if (code)
		argp_failure(NULL, CLI_TROUBLE, code, "cannot read the command line");
}
