/* The pd_reporter through which the layers below print warnings and progress. */
#pragma once
#include "cli/cli.h"

/** Warnings on standard error and, if that is a terminal and --quiet is off, progress. */
struct pd_reporter cli_reporter(struct cli *cli);
