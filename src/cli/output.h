/*
 * Where a command writes a file: -o FILE, or standard output. A file appears only when committed;
 * an early return or a signal leaves nothing behind. One output may be open at a time.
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

/** For text: cli->output unless it is a binary, or standard output. `ret` must not move. */
PD_MUST_USE struct pd_error *cli_output_open(struct cli *cli, struct cli_output *ret);
/** Always ret->file, even for "-". Only options.original lets an input be replaced. */
PD_MUST_USE struct pd_error *cli_output_open_file(struct cli *cli, const char *path,
						  struct pd_atomic_options options,
						  struct cli_output *ret);

/** Whether `path` is "-" or another name of standard output. */
bool cli_is_standard_output(const char *path);

/** Whether what is written to `path` would be mixed with the report of another action. */
bool cli_shares_standard_output(const struct cli *cli, const char *path);

/** Optional: all of the commit but the rename. An account that follows can still stop that. */
PD_MUST_USE struct pd_error *cli_output_close(struct cli_output *output);
/** A failure of standard output is left for main to report. */
PD_MUST_USE struct pd_error *cli_output_commit(struct cli_output *output);
void cli_output_deinit(struct cli_output *output);
/** Removes the open output's temporary file, before an exit that skips cli_output_deinit. */
void cli_output_abandon(void);
