/* What became of the samples, on standard error. */
#pragma once
#include "cli/cli.h"
#include "pgo/samples/samples.h"

PD_MUST_USE struct pd_error *cli_give_account(struct cli *cli, struct pd_binary *binary,
					      const char *const *paths, size_t count,
					      const struct pd_samples *samples);
