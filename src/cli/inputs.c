#include "cli/inputs.h"

#include "lookup/filter.h"
#include "object/elf/input.h"

/*
 * An archive lacks a section or a function only if every member does. So the first PD_ERROR_ABSENT
 * of a member is held back, and reported at the end unless another member had the thing.
 */
struct absence {
	struct pd_error *first;
	bool is_found;
};

/* The work on one path. */
struct visit {
	struct cli *cli;
	struct cli_steps *steps;
	struct pd_input input;
	bool is_partial;	  /* a member could not be read */
	struct absence *absences; /* one for each step, then one for each --function */
};

static void report_or_defer(struct visit *visit, size_t slot, struct pd_error *error)
{
	struct absence *absence = &visit->absences[slot];
	if (!error || pd_error_kind(error) != PD_ERROR_ABSENT || !visit->input.is_archive) {
		absence->is_found = true;
		cli_report(visit->cli, error);
	} else if (absence->first) {
		pd_error_destroy(error);
	} else {
		absence->first = error;
	}
}

static void run_steps(struct visit *visit, struct cli_input *input)
{
	struct cli *cli = visit->cli;
	struct pd_error *error = NULL;
	pd_vec_each(step, visit->steps) {
		if (!error && step->command->attach)
			error = step->command->attach(cli, step->state, input);
	}
	pd_vec_each(step, visit->steps) {
		if (!error && step->command->run)
			report_or_defer(visit, (size_t)(step - visit->steps->items),
					step->command->run(cli, step->state, input));
	}
	cli_report(cli, error);
	pd_vec_each(step, visit->steps) {
		if (step->command->detach)
			step->command->detach(step->state);
	}
}

/*
 * For a member that has no function of --function. Only commands that report on the archive as a
 * whole still need it.
 */
static void run_archive_steps(struct visit *visit, struct cli_input *input)
{
	pd_vec_each(step, visit->steps) {
		if (step->command->end_archive)
			cli_report(visit->cli, step->command->run(visit->cli, step->state, input));
	}
}

static struct pd_error *add_to_filter(const struct cli *cli, struct pd_filter *filter,
				      struct pd_binary *binary, const char *pattern)
{
	PD_TRY(pd_filter_add(filter, binary, pattern));
	/* These also report on the functions of another input, so FILE need not have the GUID. */
	const bool reads_other_guids = cli_has(cli->args, OPT_CHECK_PROFILE) ||
				       cli_has(cli->args, OPT_MEMPROF) ||
				       cli_has(cli->args, OPT_DIFF);
	return reads_other_guids ? NULL : pd_filter_check_guid(binary, pattern);
}

static struct pd_error *visit_elf(struct visit *visit, struct pd_elf *elf)
{
	struct cli *cli = visit->cli;
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_binary_create(elf, &cli->binary_options, &binary));
	PD_SCOPED(pd_filter) filter = { 0 };
	for (size_t i = 0; i < cli->functions.count; i++)
		report_or_defer(visit, visit->steps->count + i,
				add_to_filter(cli, &filter, binary, cli->functions.items[i]));
	struct cli_input input = {
		.path = visit->input.path,
		.fd = visit->input.mapping.fd,
		.is_member = visit->input.is_archive,
		.binary = binary,
		.filter = cli->functions.count ? &filter : NULL,
	};
	cli->out.file = elf->path;
	if (!input.is_member || !input.filter || filter.guids.count)
		run_steps(visit, &input);
	else
		run_archive_steps(visit, &input);
	cli->out.file = cli->titled = NULL;
	return NULL;
}

static struct pd_error *visit_members(struct visit *visit)
{
	bool is_empty = true;
	while (!visit->cli->out.sink->error) {
		struct pd_elf *elf = NULL;
		struct pd_error *error = pd_input_next(&visit->input, &elf);
		if (!error && !elf)
			break;
		error = error ? error : visit_elf(visit, elf);
		visit->is_partial |= error != NULL;
		cli_report(visit->cli, error);
		is_empty = false;
	}
	if (is_empty && !visit->cli->out.sink->error)
		return pd_error_create(PD_ERROR_ABSENT, "%s: the archive has no members",
				       visit->input.path);
	return NULL;
}

static void end_archive(struct visit *visit)
{
	struct cli *cli = visit->cli;
	cli->out.file = visit->input.path;
	pd_vec_each(step, visit->steps) {
		if (step->command->end_archive && !cli->out.sink->error)
			cli_report(cli,
				   step->command->end_archive(cli, step->state, visit->is_partial));
	}
	cli->out.file = cli->titled = NULL;
}

void cli_run_path(struct cli *cli, struct cli_steps *steps, const char *path)
{
	const size_t slots = steps->count + cli->functions.count;
	PD_FREE struct absence *absences = pd_alloc_array(slots, sizeof(*absences));
	struct visit visit = { .cli = cli, .steps = steps, .absences = absences };
	struct pd_error *error = absences ? pd_input_open(path, &visit.input) : pd_no_memory();
	cli_report(cli, error ? error : visit_members(&visit));
	if (visit.input.is_archive)
		end_archive(&visit);
	for (size_t i = 0; absences && i < slots; i++) {
		if (absences[i].is_found)
			pd_error_destroy(absences[i].first);
		else
			cli_report(cli, absences[i].first);
	}
	pd_input_deinit(&visit.input);
}
