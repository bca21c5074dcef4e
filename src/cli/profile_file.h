/* Reading and writing the sample profiles that options name. */
#pragma once
#include "cli/cli.h"
#include "pgo/profdata/read.h"
#include "pgo/staleness/staleness.h"

/**
 * Reads the sample profile at `path`. With `takes_bolt`, a YAML profile of BOLT is accepted too.
 */
PD_MUST_USE struct pd_error *cli_read_profile(const char *path, enum pd_profile_detail detail,
					      bool takes_bolt, struct pd_profile *profile);

/**
 * Refuses a text profile whose last checksum may have been cut short, because the text has no final
 * newline and no function of the build has that checksum.
 */
PD_MUST_USE struct pd_error *cli_require_whole_profile(const char *path,
						       const struct pd_staleness *staleness);

/**
 * Sets profile->origin.format to the format that cli_write_profile will write, or refuses as that
 * would.
 */
PD_MUST_USE struct pd_error *cli_choose_profile_format(const struct cli *cli,
						       struct pd_profile *profile);

/** Writes to cli->output or standard output, in a format that holds all of the profile. */
PD_MUST_USE struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile);
