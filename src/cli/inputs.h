#pragma once
#include "cli/commands.h"

/** Runs the jobs on the ELF file at `path`, or on each member of the archive there. */
void cli_run_path(struct cli *cli, struct cli_jobs *jobs, const char *path);
