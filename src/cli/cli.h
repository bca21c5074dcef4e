/*
 * The state of a run, what a command is, and the helpers that commands share. A command is the code
 * behind one or more options: a cmd_*.c file, and its rows in option_list.h.
 */
#pragma once
#include "base/atomic_file.h"
#include "binary/probe_tables.h"
#include "cli/options.h"
#include "pgo/samples/options.h"
#include "report/listing/printer.h"
#include "stats/baseline.h"
#include "stats/copies.h"

/** The exit status. */
enum cli_status {
	CLI_DONE,
	CLI_NO,	     /* a check failed, or what was asked for is not there */
	CLI_TROUBLE, /* bad usage, bad input, or a failure of the system */
};

/** An ELF file or an archive that the run works on. */
struct cli_file {
	const char *path;
	PD_VEC(const char *) other_names; /* further paths that lead to the same file */
	bool is_found;	     /* it was found in a directory, and not named by the user */
	bool is_outside;     /* found only by a link that leaves the directory */
	bool is_passed_over; /* by the checks and --stats: it has neither probes nor stats */
};

/** Each FILE, with directories replaced by the binaries in them, and each file only once. */
struct cli_files {
	struct cli_file *items;
	size_t count, capacity;
	bool has_directory;
	struct pd_arena paths; /* private */
};

static inline bool cli_files_are_many(const struct cli_files *files)
{
	return files->count > 1 || files->has_directory;
}

/** The state of a run. */
struct cli {
	const struct cli_args *args;
	struct cli_files files; /* found before any hook is called */
	struct pd_out out;	/* standard output; `file` is the current input */
	struct pd_binary_options binary_options;
	struct pd_reporter reporter;	/* warnings and progress, to standard error */
	PD_VEC(const char *) functions; /* --function */
	const char *output;		/* -o */

	/* The members that follow pass results from one command to another. */
	enum pd_stack_use stack_use; /* whether --profile needs the call stacks of --samples */
	/*
	 * The binaries of --samples, if there is no FILE or there are several. --profile and --hot
	 * then work on them at the end of the run.
	 */
	struct pd_binaries *sampled;
	const struct pd_profile *checked_profile; /* of --check-profile, for --hot */
	const struct pd_baseline *baseline;	  /* of --baseline, or NULL */
	bool limits_change_of_stats;		  /* a --fail-if needs the baseline's .llvm_stats */
	/* The options that read standard input and that write to -o, or NULL. */
	const char *stdin_user, *output_user;

	enum cli_status status;
	size_t actions;		   /* how many commands work on each FILE */
	const char *closed_stream; /* a standard stream that was closed at the start, or NULL */
	bool is_running;	   /* the options have all been accepted, and the work has begun */
	bool out_of_memory;	   /* if set, no result can be trusted and no file is written */

	/* private */
	PD_VEC(struct pd_atomic_file) held_outputs; /* complete, and waiting for the run's end */
	bool has_closed_output;
	bool reports_to_stderr; /* standard output is taken by a profile or a binary */
	bool has_report, progress_shown;
	const char *titled; /* in text, the file that the last report was about */
	/* The last archive that was refused, so that its members cause only one error. */
	const char *refused_archive;
	int64_t progress_due_ms;
};

/** One ELF file: one of cli->files, or a member of that archive. */
struct cli_input {
	const char *path;
	int fd; /* of path, open for reading */
	bool is_member;
	bool is_found; /* `path` was found in a directory, and not named */
	struct pd_binary *binary;
	const struct pd_filter *filter; /* --function, or NULL */

	/* Set by the `attach` hooks of -l and --samples, or NULL. */
	struct pd_source *source;	    /* -l */
	const struct pd_coverage *coverage; /* --samples */
	struct pd_samples *samples;
};

/**
 * A command's hooks, in the order in which they are called. Any may be NULL, and a command that has
 * `run` or `edit` is an action. An error that a hook returns is reported and sets the exit status
 * (1 for PD_ERROR_ABSENT, else 2). After `start`, it does not stop other commands or files.
 */
struct cli_command {
	size_t state_size; /* of the command's own state, which starts zeroed */
	/*
	 * Reads the values of its options, and calls cli_bad_usage on a bad one. It opens no file.
	 */
	struct pd_error *(*prepare)(struct cli *cli, void *state);
	/* Once, before any input, to load what options name. An error here ends the run. */
	struct pd_error *(*start)(struct cli *cli, void *state);
	/* For each input: every `attach`, every `run` unless an `attach` failed, every `detach`. */
	struct pd_error *(*attach)(struct cli *cli, void *state, struct cli_input *input);
	struct pd_error *(*run)(struct cli *cli, void *state, struct cli_input *input);
	void (*detach)(void *state);
	/* After an archive's last member. `is_partial` means that one could not be read. */
	struct pd_error *(*end_archive)(struct cli *cli, void *state, bool is_partial);
	/*
	 * For each of cli->files, after the reports and before the checks. If `result` is not NULL,
	 * it maps there what it would write, and the checks' hooks are given that in place of the
	 * file.
	 */
	struct pd_error *(*edit)(struct cli *cli, void *state, const struct cli_file *file,
				 struct pd_mapping *result);
	/* After the last input. cli->out.file is "(total)", or NULL if there was no FILE. */
	struct pd_error *(*finish)(struct cli *cli, void *state);
	/* Last, and only if the run has not failed: puts edited files in place. */
	struct pd_error *(*commit)(struct cli *cli, void *state);
	/* Frees what the state holds. It is called even if `prepare` or `start` failed. */
	void (*release)(void *state);
};

static inline bool cli_is_action(const struct cli_command *command)
{
	return command->run || command->edit;
}

/**
 * Reserves standard input or -o for `option`, by setting cli->stdin_user or cli->output_user. If
 * another option has reserved it, that is bad usage.
 */
void cli_claim(const char **user, const char *option);

/** Prints and destroys `error`, if there is one, and raises the exit status to match. */
void cli_report(struct cli *cli, struct pd_error *error);
/** Raises the exit status; it never falls. */
void cli_raise(struct cli *cli, enum cli_status status);
/** Prints "probedump: " and an escaped line on standard error, unless --quiet was given. */
PD_PRINTF(2, 3) void cli_note(struct cli *cli, const char *format, ...);
/** Declares `note`, each string in turn of a sink that holds strings with a NUL after each. */
#define cli_each_note(note, sink)                           \
	for (const char *note = (const char *)(sink)->data; \
	     note && note < (const char *)(sink)->data + (sink)->size; note += strlen(note) + 1)

/** Whether the checks take all files as one build, which --store-check does without --total. */
bool cli_checks_total(const struct cli *cli);
/**
 * Whether the run prints several reports like the one on `input`, so that each needs a title.
 * `input` is NULL for an archive or a total.
 */
bool cli_is_one_of_many(const struct cli *cli, const struct cli_input *input);
/**
 * A directory may hold programs of other makers, which were not built for sample-based PGO. So the
 * checks pass over a found file for which this is false.
 */
bool cli_has_probes_or_stats(struct pd_binary *binary);
/**
 * Adds the input's stats to a sum over several files. What a directory has in several forms, as
 * objects, archives and linked files, counts once. Files that the user names all add up.
 */
PD_MUST_USE struct pd_error *cli_add_to_total(struct pd_stat_sums *total,
					      struct pd_module_copies *copies,
					      const struct cli_input *input,
					      const struct pd_stats *stats);
/** What --baseline has of cli->out.file, or NULL without that option. */
const struct pd_baseline_file *cli_baseline(const struct cli *cli, const struct cli_input *input);
/** Call before a report on the total. It refuses a baseline that passed over one of its files. */
PD_MUST_USE struct pd_error *cli_require_whole_baseline(const struct cli *cli);

/**
 * Call before each report. For people, it sets the report apart from the one before and, when there
 * are several inputs, names the file.
 */
void cli_begin_report(struct cli *cli, const struct cli_input *input);

/**
 * For an action that cannot work on archive members. Returns the error "an archive cannot be
 * `verb`" for the first member, and NULL for the rest.
 */
PD_MUST_USE struct pd_error *cli_refuse_archive(struct cli *cli, const struct cli_input *input,
						const char *verb);

/** Gathers the input's probes, names, filter, source positions and counts. It opens `tables`. */
PD_MUST_USE struct pd_error *cli_listing(const struct cli *cli, struct cli_input *input,
					 struct pd_probe_tables *tables, struct pd_listing *ret);
