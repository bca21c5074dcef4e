#include "cli/steps.h"

static bool is_check(enum cli_option_id id)
{
	const struct cli_command *command = cli_options[id].command;
	return command == cli_options[OPT_VERIFY].command ||
	       command == cli_options[OPT_FAIL_IF].command ||
	       command == cli_options[OPT_CHECK_PROFILE].command;
}

/* Text that shows probes has their source lines without -l. */
static bool is_implied(const struct cli *cli, enum cli_option_id id)
{
	const cli_option_set shows_probes = CLI_BIT(OPT_LOOKUP) | CLI_BIT(OPT_PROBES) |
					    CLI_BIT(OPT_TREE) | CLI_BIT(OPT_DISASSEMBLE) |
					    CLI_BIT(OPT_ANNOTATE) | CLI_BIT(OPT_DISCRIMINATORS) |
					    CLI_BIT(OPT_BOLT_PROFILE);
	return id == OPT_LINE_NUMBERS && cli->out.format == PD_TEXT &&
	       (cli->args->given & shows_probes) && !cli_has(cli->args, OPT_NO_LINE_NUMBERS) &&
	       !cli_has(cli->args, OPT_FILL_PROBES);
}

struct pd_error *cli_steps_init(struct cli_steps *steps, struct cli *cli)
{
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
		struct cli_step step = { cli_options[id].command, .is_check = is_check(id) };
		bool is_new = step.command && (cli_has(cli->args, id) || is_implied(cli, id));
		pd_vec_each(earlier, steps)
			is_new &= earlier->command != step.command;
		if (!is_new)
			continue;
		if (!pd_vec_reserve(steps, 1) ||
		    !(step.state = pd_alloc_array(step.command->state_size, 1)))
			return pd_no_memory();
		steps->items[steps->count++] = step;
		cli->actions += cli_is_action(step.command);
		if (step.command->prepare)
			PD_TRY(step.command->prepare(cli, step.state));
	}
	return NULL;
}

void cli_steps_deinit(struct cli_steps *steps)
{
	pd_vec_each(step, steps) {
		if (step->command->release)
			step->command->release(step->state);
		free(step->state);
	}
	pd_vec_free(steps);
}

const struct cli_step *cli_steps_edit(const struct cli_steps *steps)
{
	pd_vec_each(step, steps) {
		if (step->command->edit)
			return step;
	}
	return NULL;
}

static bool has_reader(const struct cli_steps *steps, bool is_check)
{
	pd_vec_each(step, steps) {
		if (step->command->run && step->is_check == is_check)
			return true;
	}
	return false;
}

bool cli_steps_have_check(const struct cli_steps *steps)
{
	return has_reader(steps, true);
}

bool cli_steps_have_report(const struct cli_steps *steps)
{
	return has_reader(steps, false);
}
