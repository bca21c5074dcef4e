/* The summary on standard error of how many samples were used, and why others were dropped. */
#pragma once
#include "cli/cli.h"
#include "pgo/samples/binaries.h"

/**
 * Prints the summary. `title` names the recordings. It may search for the binaries whose samples
 * were left out.
 */
PD_MUST_USE struct pd_error *cli_summarize_samples(struct cli *cli, const char *title,
						   struct pd_binaries *binaries);
