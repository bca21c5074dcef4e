/* What main offers to the commands, and what a command is. */
#pragma once
#include <argp.h>

#include "binary/probe_tables.h"
#include "pgo/samples/options.h"
#include "report/listing/printer.h"

enum cli_status {
	CLI_DONE,
	CLI_NO,
	CLI_TROUBLE
};

/** The headings of --help. Every option names one as its group. */
enum cli_group {
	CLI_READING = 1,
	CLI_READING_OPTIONS,
	CLI_WRITING,
	CLI_WRITING_OPTIONS,
	CLI_CHECKING,
	CLI_PROFILES,
	CLI_PROFILE_OPTIONS,
	CLI_GENERAL,
};

/** The options that several commands share, and the state of the run. */
struct cli {
	struct pd_out out; /* standard output; `file` follows the input */
	struct pd_binary_options binary_options;
	struct pd_reporter reporter; /* warnings and progress, to standard error */
	PD_VEC(const char *) files;
	PD_VEC(const char *) functions; /* --function */
	const char *output;		/* -o */
	bool total;			/* --total */
	bool quiet;			/* -q */

	bool binary_profile, md5_names, compress; /* --profile-format, --md5-names, --compress */

	enum pd_stack_use stack_use; /* what --profile needs of --samples */
	bool needs_whole_profile;    /* of --check-profile */
	const struct pd_profile *checked_profile;

	/* Set by a command's `prepare`, through cli_claim. */
	const char *stdin_user, *output_user;

	bool reads_other_guids; /* --function may name a GUID that FILE does not have */

	enum cli_status status;
	size_t actions;		   /* how many commands work on each FILE */
	const char *closed_stream; /* a standard stream that was closed at the start, or NULL */
	bool lacked_memory;	   /* so no result can be trusted, and no file is written */

	/* private */
	bool has_report, progress_shown;
	const char *titled; /* in text, the file that the last report was about */
	const char *refused_archive;
	int64_t progress_due_ms;
};

/** One ELF file: a path from the command line, or a member of the archive at that path. */
struct cli_input {
	const char *path;
	int fd; /* of path, open for reading */
	bool is_member;
	struct pd_binary *binary;
	const struct pd_filter *filter; /* --function, or NULL */

	/* Left by commands' `attach` for the others. */
	struct pd_source *source;	    /* -l */
	const struct pd_coverage *coverage; /* --samples */
	struct pd_samples *samples;

	/* private */
	atomic_bool hides_guess;
	bool warned_of_guess;
};

enum cli_role {
	CLI_UNUSED,	/* none of its options was given: no other hook is called */
	CLI_MODIFIER,	/* it changes what other commands do */
	CLI_ACTION,	/* it works on each FILE */
	CLI_STANDALONE, /* it needs no FILE: only `finish` is called */
};

/**
 * A group of options and what they do; commands.c lists them in the order in which they run.
 * Every hook after `prepare` may be NULL. An error that a hook returns is reported, sets the exit
 * status (1 for PD_ERROR_ABSENT, else 2), and does not stop other commands or files.
 */
struct cli_command {
	/* Keys need only be unique within the command. Start long-only ones at CLI_FIRST_KEY. */
	const struct argp_option *options;
	/* Of the command's own state, which starts zeroed. `parse` finds it in state->input. */
	size_t state_size;
	argp_parser_t parse;
	/*
	 * After all options are parsed. Which options go together is for the table in actions.c;
	 * other bad usage is reported here with argp_error, which exits.
	 */
	enum cli_role (*prepare)(struct cli *cli, void *state, const struct argp_state *usage);
	/* Once, before any input, to load what options name. An error here ends the run. */
	struct pd_error *(*start)(struct cli *cli, void *state);
	/* For each input: every `attach`, every `run` unless an `attach` failed, every `detach`. */
	struct pd_error *(*attach)(struct cli *cli, void *state, struct cli_input *input);
	struct pd_error *(*run)(struct cli *cli, void *state, struct cli_input *input);
	void (*detach)(void *state);
	/* After an archive's last member. `is_partial` means that one could not be read. */
	struct pd_error *(*end_archive)(struct cli *cli, void *state, bool is_partial);
	/* After the last input. cli->out.file is "(total)", or NULL if there was no FILE. */
	struct pd_error *(*finish)(struct cli *cli, void *state);
	/* Frees what the state holds. Always called, even for CLI_UNUSED. */
	void (*release)(void *state);
};

#define CLI_FIRST_KEY 0x100

/** The command --NAME, with the hook run_NAME. Its state is a bool: given. */
#define CLI_FLAG_COMMAND(name, group, help)                                                       \
	{                                                                                         \
		.options = (const struct argp_option[]){ { #name, CLI_FIRST_KEY, NULL, 0, help,   \
							   group },                               \
							 { 0 } },                                 \
		.state_size = sizeof(bool), .parse = cli_parse_flag, .prepare = cli_prepare_flag, \
		.run = run_##name,                                                                \
	}
error_t cli_parse_flag(int key, char *argument, struct argp_state *usage);
enum cli_role cli_prepare_flag(struct cli *cli, void *is_given, const struct argp_state *usage);

/** The index of `word` in `choices`, which end with NULL. Any other word is bad usage. */
uint32_t cli_choose(const char *option, const char *word, const char *const *choices,
		    const struct argp_state *usage);
/** Takes cli->stdin_user or cli->output_user for `option`; two takers are bad usage. */
void cli_claim(const char **user, const char *option, const struct argp_state *usage);

/** Prints and destroys `error`, if there is one, and raises the exit status to match. */
void cli_report(struct cli *cli, struct pd_error *error);
/** Raises the exit status; it never falls. */
void cli_raise(struct cli *cli, enum cli_status status);
/** "probedump: " and a line on standard error, escaped, unless --quiet. */
PD_PRINTF(2, 3) void cli_note(struct cli *cli, const char *format, ...);

/**
 * Call before each report. In text it sets the report apart from the one before and, when there
 * are several inputs, names the file.
 */
void cli_begin_report(struct cli *cli, const struct cli_input *input);

/** For a member: the error "an archive cannot be `verb`" the first time, and then NULL. */
PD_MUST_USE struct pd_error *cli_refuse_archive(struct cli *cli, const struct cli_input *input,
						const char *verb);

/** Once for an input, warns if a listing has had a guessed probe that its format cannot mark. */
void cli_warn_of_guess(struct cli *cli, struct cli_input *input);

/** Gathers the input's probes, names, filter, source positions and counts. It opens `tables`. */
PD_MUST_USE struct pd_error *cli_listing(const struct cli *cli, struct cli_input *input,
					 struct pd_probe_tables *tables, struct pd_listing *ret);
