/* The steps of a run: the commands that the options ask for, each with its state. */
#pragma once
#include "cli/cli.h"

struct cli_step {
	const struct cli_command *command;
	void *state;
	bool is_check; /* it passes or fails a file: --verify, --fail-if and --check-profile */
};

struct cli_steps {
	struct cli_step *items;
	size_t count, capacity;
};

/** Lists the commands in the order in which they run, and calls `prepare` on each. */
PD_MUST_USE struct pd_error *cli_steps_init(struct cli_steps *steps, struct cli *cli);
void cli_steps_deinit(struct cli_steps *steps);

/** The step that edits files, or NULL. */
const struct cli_step *cli_steps_edit(const struct cli_steps *steps);
bool cli_steps_have_check(const struct cli_steps *steps);
/** Whether there is an action that neither edits nor checks. */
bool cli_steps_have_report(const struct cli_steps *steps);
