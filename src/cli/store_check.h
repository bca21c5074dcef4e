/* --store-check: the result of --check-profile, as edits of the stats of each file. */
#pragma once
#include "cli/cli.h"
#include "edit/stat_edits.h"
#include "stats/check.h"

/** Zero-initialised is empty. */
struct cli_stored_check {
	/* private */
	PD_VEC(struct pd_check_counts) shares; /* one for each ELF file and archive member */
	PD_VEC(size_t) first_shares;	       /* for each of cli->files */
	bool has_checksums;
};

/** Checks cli->checked_profile against all the files of the run, as one build. */
PD_MUST_USE struct pd_error *cli_stored_check_init(struct cli *cli, struct cli_stored_check *ret);
void cli_stored_check_deinit(struct cli_stored_check *check);

/** Adds the edits for one of cli->files or, in an archive, for its ELF member of that number. */
PD_MUST_USE struct pd_error *cli_stored_check_edits(const struct cli_stored_check *check,
						    size_t file, size_t member,
						    struct pd_stat_edits *edits);
