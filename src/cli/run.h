/* A run of the commands that the options ask for, from their start to their last report. */
#pragma once
#include "cli/cli.h"

/**
 * `cli` has its options applied, and has no files yet. Errors are reported, and set cli->status.
 */
void cli_run(struct cli *cli);
