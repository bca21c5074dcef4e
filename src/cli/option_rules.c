#include "cli/option_rules.h"

#include "cli/cli.h"

#define each_option(id, set)                                         \
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) \
		if ((set)&CLI_BIT(id))

#define ALL_OPTIONS (~(cli_option_set)0)

/* An action works on each FILE. Other commands only serve actions, or need no FILE. */
static bool is_action(enum cli_option_id id)
{
	return cli_options[id].command && cli_is_action(cli_options[id].command);
}

/* The options that list the shared option `id` in their `takes`. */
static cli_option_set takers_of(enum cli_option_id id)
{
	cli_option_set takers = 0;
	each_option(other, ALL_OPTIONS)
		takers |= cli_options[other].takes & CLI_BIT(id) ? CLI_BIT(other) : 0;
	return takers;
}

/* Exits with "--ID needs --A, --B or --C". The many edits are named as one. */
static _Noreturn void refuse_without(enum cli_option_id id, cli_option_set needed)
{
	enum cli_option_id listed[CLI_OPTION_COUNT];
	size_t count = 0, edits = 0;
	each_option(other, needed) {
		if (cli_options[other].group != CLI_EDITING || !edits++)
			listed[count++] = other;
	}
	PD_SCOPED(pd_sink) list = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct cli_option *option = &cli_options[listed[i]];
		pd_put_format(&list, "%s%s--%s", cli_list_separator(i, count),
			      option->group == CLI_EDITING && edits > 1 ? "an edit such as " : "",
			      option->name);
	}
	cli_bad_usage("--%s needs %.*s%s", cli_options[id].name, PD_BYTES_ARG(pd_sink_bytes(&list)),
		      id == OPT_OUTPUT ? "; redirect a report with >" : "");
}

/*
 * Checks the rules of one option. `in_effect` is the options that were given, less the actions that
 * others replace.
 */
static void check_option(const struct cli_args *args, cli_option_set in_effect,
			 enum cli_option_id id)
{
	const struct cli_option *option = &cli_options[id];
	if (option->needs && !(option->needs & args->given))
		refuse_without(id, option->needs);
	const cli_option_set takers = takers_of(id);
	if (takers && !(takers & in_effect) && !(option->command && in_effect & CLI_BIT(id)))
		refuse_without(id, takers);
	each_option(other, option->excludes & args->given)
		cli_bad_usage("--%s cannot go with --%s: %s", option->name, cli_options[other].name,
			      option->why_excluded);
	if (option->once && args->repeated & CLI_BIT(id))
		cli_bad_usage("--%s is given twice; use a run for each %s", option->name,
			      option->value);
}

/* Every report must exist in the chosen format, and a format other than text needs a report. */
static void check_format(const struct cli_args *args, cli_option_set in_effect)
{
	const char *const *names = cli_options[OPT_FORMAT].choices;
	const uint32_t format = cli_choice(args, OPT_FORMAT);
	bool has_report = false;
	each_option(id, in_effect) {
		const uint32_t formats = cli_options[id].formats;
		has_report |= formats != 0;
		if (!formats || formats >> format & 1)
			continue;
		PD_SCOPED(pd_sink) list = { 0 };
		for (size_t i = 0, listed = 0; names[i]; i++) {
			if (formats >> i & 1)
				pd_put_format(
					&list, "%s%s",
					cli_list_separator(listed++,
							   (size_t)__builtin_popcount(formats)),
					names[i]);
		}
		cli_bad_usage("--%s has no %s format; choose %.*s", cli_options[id].name,
			      names[format], PD_BYTES_ARG(pd_sink_bytes(&list)));
	}
	if (format != PD_TEXT && !has_report)
		cli_bad_usage("--format=%s is for reports, and none is printed here; leave it out",
			      names[format]);
}

void cli_check_options(struct cli_args *args)
{
	bool has_work = false;
	cli_option_set replaced = 0;
	each_option(id, args->given) {
		has_work |= is_action(id) || (!args->files.count && cli_options[id].formats);
		replaced |= cli_options[id].replaces;
	}
	if (!has_work)
		args->given |= CLI_BIT(OPT_SUMMARY);
	/* --samples serves the actions, and has a report of its own only where there is none. */
	each_option(id, args->given)
		replaced |= is_action(id) ? CLI_BIT(OPT_SAMPLES) : 0;
	const cli_option_set in_effect = args->given & ~replaced;

	each_option(id, args->given)
		check_option(args, in_effect, id);
	each_option(id, in_effect) {
		const struct cli_option *option = &cli_options[id];
		if (option->command && !option->needs_no_file && !args->files.count)
			cli_bad_usage(
				"no FILE; name an executable, a library, an object or an archive");
		/*
		 * If another action obeys --function, a user would expect this one to obey it too.
		 */
		if (cli_has(args, OPT_FUNCTION) && is_action(id) &&
		    !(option->takes & CLI_BIT(OPT_FUNCTION)))
			cli_bad_usage(
				"--function does not limit --%s; leave it out, or use a run for each action",
				option->name);
	}
	check_format(args, in_effect);
}

void cli_check_file_count(const struct cli_args *args, bool has_many)
{
	each_option(id, has_many ? args->given : 0) {
		if (cli_options[id].one_file)
			cli_bad_usage("--%s takes one FILE: %s", cli_options[id].name,
				      cli_options[id].one_file);
	}
}
