/*
 * Where a command writes a file: -o FILE, or standard output. A file appears only at the end of a
 * run that has not failed; a failed check, an early return or a signal leaves nothing behind.
 * Opening refuses to replace a file that the run has read, and committing refuses if such a file
 * has changed, memory has run out or standard output has failed.
 *
 *	PD_SCOPED(cli_output) output = { 0 };
 *	PD_TRY(cli_output_open(cli, &output));
 *	pd_put(output.sink, ...);
 *	return cli_output_commit(&output);
 */
#pragma once
#include "base/atomic_file.h"
#include "cli/cli.h"

struct cli_output {
	struct pd_sink *sink;
	struct pd_atomic_file file; /* unused when sink is cli->out.sink */

	/* private */
	struct cli *cli;
	bool is_closed;
};

/**
 * Opens cli->output, or standard output, for a profile or other file that is not a binary. It
 * refuses to replace a binary. `ret` must not move.
 */
PD_MUST_USE struct pd_error *cli_output_open(struct cli *cli, struct cli_output *ret);
/** Opens `path` as ret->file, even if it is "-". It may be an input only with options.original. */
PD_MUST_USE struct pd_error *cli_output_open_file(struct cli *cli, const char *path,
						  struct pd_atomic_options options,
						  struct cli_output *ret);

/** Whether `path` is "-" or another name of standard output. */
bool cli_is_standard_output(const char *path);

/** Whether the run's output goes to standard output, where other actions would print too. */
bool cli_shares_standard_output(const struct cli *cli);

/**
 * Does all of the commit but the rename. Call it before printing a summary of the output: then the
 * summary is true, and a failure to print it still leaves the target untouched.
 */
PD_MUST_USE struct pd_error *cli_output_close(struct cli_output *output);
/**
 * Closes the output, and hands it to the run to be put in place at its end. If the output is
 * standard output, main reports its failure.
 */
PD_MUST_USE struct pd_error *cli_output_commit(struct cli_output *output);
void cli_output_deinit(struct cli_output *output);

/** For the end of a run: makes the last checks on a closed file, and renames it. */
PD_MUST_USE struct pd_error *cli_output_put_in_place(struct cli *cli, struct pd_atomic_file *file);
/** Puts the committed outputs in place if the run has not failed, and otherwise removes them. */
void cli_output_end_run(struct cli *cli);
