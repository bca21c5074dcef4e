#include "cli/sample_account.h"

#include <inttypes.h>
#include <stdio.h>

void cli_give_account(struct cli *cli, const char *const *paths, size_t count,
		      const struct pd_samples *samples)
{
	const struct pd_sample_account *account = &samples->account;
	char several[48];
	snprintf(several, sizeof(several), "%zu recordings", count);
	const char *title = count > 1 ? several : strcmp(paths[0], "-") ? paths[0] : "(stdin)";
	cli_note(cli, "%s: %" PRIu64 " %s%s used, %" PRIu64 " dropped", title, account->used,
		 account->is_summed ? "summed line" : "sample", pd_plural(account->used),
		 pd_dropped_samples(account));
	for (enum pd_drop drop = 0; drop < PD_DROP_COUNT; drop++) {
		if (account->dropped[drop])
			cli_note(cli, "%s: dropped %" PRIu64 " %s", title, account->dropped[drop],
				 pd_drop_cause(drop));
	}
	if (account->broken_runs)
		cli_note(cli,
			 "%s: left out %" PRIu64
			 " range%s between branches that cannot follow one another",
			 title, account->broken_runs, pd_plural(account->broken_runs));
}
