/* With -l, --check-profile finds where in the source the samples are lost. */
#pragma once
#include "cli/cli.h"
#include "pgo/staleness/losses.h"

/**
 * Looks in `input` or, if that is NULL, in the files that cli->out.file stands for: an archive's
 * members, or all files of a total. Those are opened again, since what is lost is known only once
 * all have been read. `filter` may be NULL, and `ret` starts zeroed.
 */
PD_MUST_USE struct pd_error *cli_locate_losses(const struct cli *cli, const struct cli_input *input,
					       const struct pd_staleness *staleness,
					       const struct pd_filter *filter,
					       struct pd_losses *ret);
