/* The summary on standard error of how many samples were used, and why others were dropped. */
#pragma once
#include "cli/cli.h"
#include "pgo/samples/samples.h"

/** `paths` are the `count` recordings that `samples` were read from. */
PD_MUST_USE struct pd_error *cli_summarize_samples(struct cli *cli, struct pd_binary *binary,
						   const char *const *paths, size_t count,
						   const struct pd_samples *samples);
