/* Reading and writing the sample profiles that options name. */
#pragma once
#include "cli/cli.h"
#include "pgo/profdata/read.h"

/**
 * With `takes_bolt`, a YAML profile of BOLT is accepted too. *is_text says whether the file was in
 * LLVM's text format.
 */
PD_MUST_USE struct pd_error *cli_read_profile(const char *path, enum pd_profile_detail detail,
					      bool takes_bolt, struct pd_profile *profile,
					      bool *is_text);

/** Writes to cli->output or standard output, as text or in the extensible binary form. */
PD_MUST_USE struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile);
