/* Which options go with which action: the one table, and the check of a command line by it. */
#pragma once
#include "cli/cli.h"

/** An option as it was given. */
struct cli_given {
	const char *name;     /* the long one, without its dashes */
	const char *argument; /* or NULL */
};

struct cli_givens {
	struct cli_given *items;
	size_t count, capacity;
};

/** In the order of enum pd_format, and ended by NULL. */
extern const char *const cli_format_names[];

/** Exits on bad usage, and warns of each option that has no effect. */
void cli_check_actions(const struct cli *cli, const struct cli_givens *givens,
		       const struct argp_state *usage);

/** Whether an action reports on functions of another input than FILE. */
bool cli_reads_other_guids(const struct cli_givens *givens);
