/* Every command, and one run's use of them. */
#pragma once
#include "cli/cli.h"

#define CLI_MOST_COMMANDS 24

struct cli_job {
	const struct cli_command *command;
	void *state;
	enum cli_role role;
};

struct cli_jobs {
	struct cli_job items[CLI_MOST_COMMANDS];
	size_t count;
};

#define cli_jobs_each(job, jobs) \
	for (struct cli_job *job = (jobs)->items; job < (jobs)->items + (jobs)->count; job++)

/** One job for each command, in the order in which they run. False when memory runs out. */
PD_MUST_USE bool cli_jobs_init(struct cli_jobs *jobs);
void cli_jobs_deinit(struct cli_jobs *jobs);

/** What runs when no action is named. */
extern const struct cli_command cli_summary;
