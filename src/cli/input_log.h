/* The log of the files that this run has read, which base/output_guard.h checks outputs against. */
#pragma once
#include "base/error.h"

/**
 * From here on, every input is logged. One that is also standard output is refused. Unless the run
 * `has_output` that could replace them, the inputs of each FILE are forgotten at the next.
 */
void cli_input_log_start(bool has_output);
void cli_input_log_stop(void);

/** While the log is paused, files can be looked into without counting as inputs. */
void cli_input_log_pause(bool is_paused);

/** Call when the files that options name have been read. They count as inputs of every FILE. */
void cli_input_log_begin_files(void);
/**
 * Call before each FILE. Files that were read for earlier ones are no longer checked for changes.
 */
void cli_input_log_next_file(void);

/** An error if `output` names a file that has been read. */
PD_MUST_USE struct pd_error *cli_require_not_input(const char *output);

/** An error if a file that an option named, or that was read for this FILE, has been written. */
PD_MUST_USE struct pd_error *cli_require_inputs_unchanged(void);
