/* The loop over the ELF files at one path of the command line. */
#pragma once
#include "cli/steps.h"

/** Runs the steps on the ELF file at `path`, or on each member of the archive there. */
void cli_run_path(struct cli *cli, struct cli_steps *steps, const char *path);
