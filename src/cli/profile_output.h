/* Writing a sample profile, for --profile and --fix-profile. */
#pragma once
#include "cli/cli.h"
#include "profile/profile.h"

/** To cli->output or standard output, as text or in the extensible binary form. */
PD_MUST_USE struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile);
