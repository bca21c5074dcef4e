/* The loop over the files of a run, and over the members of those that are archives. */
#pragma once
#include "cli/steps.h"

/** Runs the steps on each of cli->files. Their errors are reported, and not returned. */
PD_MUST_USE struct pd_error *cli_run_files(struct cli *cli, struct cli_steps *steps);
