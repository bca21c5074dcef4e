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

/** Marks the inputs so far as those that options name. They count as inputs of every FILE. */
void cli_input_log_begin_files(void);
/**
 * Starts the next FILE. Files that were read for earlier ones are no longer checked for changes.
 */
void cli_input_log_next_file(void);

/** Fails if `output` names a file that has been read. */
PD_MUST_USE struct pd_error *cli_require_not_input(const char *output);

/**
 * Fails if a file that an option named, or that was read for this FILE, has been written to since.
 */
PD_MUST_USE struct pd_error *cli_require_inputs_unchanged(void);
