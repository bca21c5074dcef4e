/* A run of the commands that the options ask for, from their start to their last report. */
#pragma once
#include "cli/cli.h"

/**
 * Runs the commands. `cli` must have its options applied, and no files yet. Errors are reported,
 * and set cli->status.
 */
void cli_run(struct cli *cli);
