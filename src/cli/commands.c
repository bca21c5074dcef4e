#include "cli/commands.h"

extern const struct cli_command cli_lines, cli_samples, cli_stats, cli_descriptors, cli_probes,
	cli_tree, cli_lookup, cli_discriminators, cli_disassemble, cli_annotate, cli_verify,
	cli_gate, cli_diff, cli_profile, cli_memprof, cli_write, cli_hot, cli_fix_profile, cli_bolt;

/* Those that write come last: after every input is read, and every report of the file as given. */
static const struct cli_command *const commands[] = {
	&cli_lines,   &cli_summary,	&cli_stats,	     &cli_descriptors, &cli_probes,
	&cli_tree,    &cli_lookup,	&cli_discriminators, &cli_disassemble, &cli_annotate,
	&cli_verify,  &cli_gate,	&cli_diff,	     &cli_samples,     &cli_hot,
	&cli_profile, &cli_fix_profile, &cli_memprof,	     &cli_bolt,	       &cli_write,
};
_Static_assert(PD_COUNT(commands) <= CLI_MOST_COMMANDS, "raise CLI_MOST_COMMANDS");

bool cli_jobs_init(struct cli_jobs *jobs)
{
	for (jobs->count = 0; jobs->count < PD_COUNT(commands); jobs->count++) {
		const struct cli_command *command = commands[jobs->count];
		void *state = calloc(1, command->state_size);
		if (!state)
			return false;
		jobs->items[jobs->count] = (struct cli_job){ command, state, CLI_UNUSED };
	}
	return true;
}

void cli_jobs_deinit(struct cli_jobs *jobs)
{
	for (size_t i = 0; i < jobs->count; i++) {
		if (jobs->items[i].command->release)
			jobs->items[i].command->release(jobs->items[i].state);
		free(jobs->items[i].state);
	}
}
