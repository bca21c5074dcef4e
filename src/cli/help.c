/*
 * --help is one screen that is written by hand. A topic is some groups of option_list.h, which argp
 * lays out, between an introduction and examples.
 */
#include "cli/help.h"

#include <stdio.h>
#include <strings.h>

static const char overview[] =
	"Usage: probedump [ACTION...] [OPTION...] FILE...\n"
	"Read, check and edit the sections that clang writes for sample-based PGO, and\n"
	"turn perf's samples into profiles. FILE is an ELF file, archive or directory.\n"
	"\n"
	"How stale was the profile of this build?\n"
	"  probedump --stats a.out\n"
	"Which source block is at this address?\n"
	"  probedump --probes-for-address=0x1139 a.out\n"
	"Give a file its probes back after strip or BOLT, and check them:\n"
	"  probedump --probes-from=linked/a.out --verify --in-place a.out\n"
	"Make a profile from perf's samples:\n"
	"  probedump --samples=perf.data --profile -o a.prof\n"
	"\n"
	"Probes need:  clang -g -fpseudo-probe-for-profiling\n"
	"Stats need:   clang -fprofile-sample-use=a.prof \\\n"
	"                    -mllvm -persist-profile-staleness   (clang 16 or later)\n"
	"\n"
	"Options and examples, by topic:\n"
	"  --help=read      list stats, probes and code; look up addresses\n"
	"  --help=edit      edit stats; move, pin or remove probes\n"
	"  --help=check     verify a file, gate a build, compare two builds\n"
	"  --help=profile   make and repair profiles\n"
	"  --help=general   output formats, colour and threads\n"
	"  --help=all       every option\n"
	"\n"
	"Exit status: 0 done, 1 the answer is no, 2 trouble. See also: man probedump\n";

static const char *const headings[CLI_GROUP_END] = {
	[CLI_READING] = "Read (the default is --summary):",
	[CLI_READING_OPTIONS] = "Options for reading:",
	[CLI_EDITING] = "Edit (each needs -o, --in-place or --dry-run):",
	[CLI_EDITING_OPTIONS] = "Options for editing:",
	[CLI_CHECKING] = "Check:",
	[CLI_PROFILES] = "Profiles:",
	[CLI_PROFILE_OPTIONS] = "Options for writing a profile:",
	[CLI_GENERAL] = "General:",
};

struct topic {
	const char *name;
	enum cli_group first_group, last_group;
	const char *examples;
	const char *page; /* the page of the manual that has more */
};

static const struct topic topics[] = {
	{ "read", CLI_READING, CLI_READING_OPTIONS,
	  "  probedump --stats --total stage/\n"
	  "  probedump --probes-for-address=main+0x1c,app.c:72 --nearest a.out\n"
	  "  probedump --disassemble --function=main a.out\n",
	  "probedump-read" },
	{ "edit", CLI_EDITING, CLI_EDITING_OPTIONS,
	  "  probedump --pin -o pinned.out a.out\n"
	  "  probedump --set-stat=Build=7 --in-place a.out\n"
	  "  probedump --relocate=moves.map --dry-run a.out\n",
	  "probedump-edit" },
	{ "check", CLI_CHECKING, CLI_CHECKING,
	  "  probedump --verify a.out\n"
	  "  probedump --fail-if='stale-samples>5%' a.out\n"
	  "  probedump --check-profile=a.prof -l --fail-if='lost-samples>5%' a.out\n",
	  "probedump-check" },
	{ "profile", CLI_PROFILES, CLI_PROFILE_OPTIONS,
	  "  probedump --samples=perf.data --hot a.out\n"
	  "  probedump --samples=perf.data --profile -o a.prof a.out\n"
	  "  probedump --fix-profile=a.prof -o new.prof new/a.out\n",
	  "probedump-profile" },
	{ "general", CLI_GENERAL, CLI_GENERAL, "  probedump --stats --format=json a.out\n",
	  "probedump" },
	{ "all", CLI_READING, CLI_GENERAL, NULL, "probedump" },
};

static const struct topic *find_topic(const char *name)
{
	for (size_t i = 0; i < PD_COUNT(topics); i++) {
		if (!strcasecmp(name, topics[i].name))
			return &topics[i];
	}
	return NULL;
}

/* `layout` is ARGP_HELP_LONG or ARGP_HELP_USAGE. */
static void print_options(const struct topic *topic, unsigned layout)
{
	/* There is no group 0, which leaves a zeroed entry to end the table. */
	struct argp_option table[PD_COUNT(headings) + CLI_OPTION_COUNT] = { 0 }, *next = table;
	for (enum cli_group group = topic->first_group; group <= topic->last_group; group++) {
		*next++ = (struct argp_option){ .doc = headings[group], .group = (int)group };
		for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
			if (cli_options[id].group == group)
				*next++ = cli_argp_option(id);
		}
	}
	const struct argp argp = { .options = table, .args_doc = "FILE..." };
	argp_help(&argp, stdout, layout, (char[]){ "probedump" });
}

static void print_topic(const struct topic *topic)
{
	print_options(topic, ARGP_HELP_LONG);
	if (topic->examples)
		printf("\nExamples:\n%s", topic->examples);
	printf("\nSee also: man %s\n", topic->page);
}

static void print_help(const struct cli_args *args)
{
	const char *name = args->values[OPT_HELP];
	/* In "--help edit", argp takes the topic for a FILE. */
	const char *word = name ? name : args->files.count ? args->files.items[0] : "";
	const struct topic *topic = find_topic(word);
	if (topic)
		print_topic(topic);
	else if (name)
		cli_bad_usage("--help=%s: choose read, edit, check, profile, general or all", name);
	else
		fputs(overview, stdout);
}

bool cli_print_help(const struct cli_args *args)
{
	if (cli_has(args, OPT_HELP))
		print_help(args);
	else if (cli_has(args, OPT_USAGE))
		print_options(find_topic("all"), ARGP_HELP_USAGE);
	else if (cli_has(args, OPT_VERSION))
		puts("probedump " PD_VERSION);
	else
		return false;
	return true;
}
