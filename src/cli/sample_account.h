/* What became of the samples, on standard error. */
#pragma once
#include "cli/cli.h"
#include "samples/samples.h"

/** `paths` are those of --samples. */
void cli_give_account(struct cli *cli, const char *const *paths, size_t count,
		      const struct pd_samples *samples);
