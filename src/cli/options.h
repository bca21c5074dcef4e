#pragma once
#include "cli/commands.h"

/** Fills `cli` and gives each job its role. Bad usage, --help and --version exit here. */
void cli_parse_options(int argc, char **argv, struct cli *cli, struct cli_jobs *jobs);
