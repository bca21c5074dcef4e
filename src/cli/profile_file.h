/* Sample profiles that options name. */
#pragma once
#include "cli/cli.h"
#include "pgo/profdata/read.h"

PD_MUST_USE struct pd_error *cli_read_profile(const char *path, enum pd_profile_detail detail,
					      bool takes_bolt, struct pd_profile *profile,
					      bool *is_text);

/** To cli->output or standard output, as text or in the extensible binary form. */
PD_MUST_USE struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile);
