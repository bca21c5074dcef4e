/* The options of option_list.h as types, and a parsed command line that commands can query. */
#pragma once
#include <argp.h>

#include "base/vec.h"

enum cli_option_id {
#define OPTION(id, ...) OPT_##id,
#define COMMAND(command, id, ...) OPT_##id,
#include "cli/option_list.h"
	CLI_OPTION_COUNT
};

/** A set of options, with a bit for each. */
typedef pd_u128 cli_option_set;
#define CLI_BIT(id) ((cli_option_set)1 << (id))
_Static_assert(CLI_OPTION_COUNT <= 8 * sizeof(cli_option_set), "each option needs a bit");

/** The headings of --help=TOPIC. */
enum cli_group {
	CLI_READING = 1,
	CLI_READING_OPTIONS,
	CLI_EDITING,
	CLI_EDITING_OPTIONS,
	CLI_CHECKING,
	CLI_PROFILES,
	CLI_PROFILE_OPTIONS,
	CLI_GENERAL,
	CLI_GROUP_END
};

/** The choices of --color. */
enum cli_when {
	CLI_AUTO,
	CLI_ALWAYS,
	CLI_NEVER
};

/** A row of option_list.h. */
struct cli_option {
	const struct cli_command *command; /* that it makes run, or NULL */
	const char *name;		   /* without the dashes */
	enum cli_group group;
	const char *help;
	char letter;	   /* of the short form, or 0 */
	const char *value; /* what --help calls its value; NULL if it takes none */
	bool is_value_optional;
	const char *const
		*choices; /* the only values allowed, up to a NULL; the first is the default */
	/*
	 * A row named "option=choice" has no help and is not an option of its own. It counts as
	 * given when the last value of this option is that choice, so that rules can speak of it.
	 */
	enum cli_option_id choice_of;

	/*
	 * The rules, which option_rules.c checks. An option that has none, and that no other takes,
	 * goes with any action: that is for those that only style the output or locate files.
	 */
	cli_option_set needs; /* one of these must be given too */
	cli_option_set takes; /* shared options that it obeys; each needs an option that takes it */
	cli_option_set excludes;  /* none of these may be given, */
	const char *why_excluded; /* for this reason */
	cli_option_set replaces;  /* actions whose reports are not printed when it is given */
	uint32_t formats;	  /* a bit for each pd_format of its report; 0 if it prints none */
	const char *one_file;	  /* if it refuses a second FILE, the end of that message */
	bool needs_no_file;
	bool once; /* it names an input, which a second value must not silently replace */
};

extern const struct cli_option cli_options[CLI_OPTION_COUNT];

/** The option as argp describes it. */
struct argp_option cli_argp_option(enum cli_option_id id);

/** One use of an option. `value` is NULL if it had none. */
struct cli_arg {
	enum cli_option_id id;
	const char *value;
};

/** A command line. Its strings are borrowed from argv. */
struct cli_args {
	cli_option_set given, repeated;
	const char *values[CLI_OPTION_COUNT]; /* each option's last value, or NULL */
	PD_VEC(struct cli_arg) in_order;      /* every use, for the options that can be repeated */
	PD_VEC(const char *) files;
};

/** Fills `args`, which starts zeroed. Bad usage exits here. */
void cli_args_parse(struct cli_args *args, int argc, char **argv);
void cli_args_deinit(struct cli_args *args);

static inline bool cli_has(const struct cli_args *args, enum cli_option_id id)
{
	return args->given & CLI_BIT(id);
}

/** The index of the option's value among its choices: 0 if it has none. */
uint32_t cli_choice(const struct cli_args *args, enum cli_option_id id);

/** The option's value as a count of `unit`, at least 1, or `fallback` if it has none. */
uint64_t cli_count(const struct cli_args *args, enum cli_option_id id, const char *unit,
		   uint64_t fallback);

/** Prints the message and a pointer to --help, and exits with status 2. */
PD_PRINTF(1, 2) _Noreturn void cli_bad_usage(const char *format, ...);

/** What goes before item `index` in a list of `count` in a message, as in "a, b or c". */
static inline const char *cli_list_separator(size_t index, size_t count)
{
	return !index ? "" : index + 1 < count ? ", " : " or ";
}
