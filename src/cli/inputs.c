/*
 * Runs the steps on each file and archive member. With an edit, the reports see the file as it was
 * given, and the checks see it as it would be written.
 *
 * A "found" file is one that the user did not name, but that lies in a directory which was named.
 * It may rightly lack what a report needs.
 */
#include "cli/inputs.h"

#include "cli/input_log.h"
#include "lookup/filter.h"
#include "object/elf/input.h"

/*
 * An archive lacks a section or a function only if every member does, and a directory only if every
 * file of the run does. So the first PD_ERROR_ABSENT is held back, and reported at the end unless
 * another member or file had that section or function.
 */
struct absence {
	struct pd_error *first;
	bool is_found;
};

/* One for each step, then one for each --function. */
struct absences {
	struct absence *items;
	size_t count;
};

/*
 * Which steps a visit runs. With an edit, a file is visited twice: as it is given for the reports,
 * and as it would be written for the checks.
 */
enum step_choice {
	ALL_STEPS,
	REPORTS,
	CHECKS
};

/* The work on one of cli->files. */
struct visit {
	struct cli *cli;
	struct cli_steps *steps;
	struct cli_file *file;
	enum step_choice choice;
	struct pd_input input;
	bool is_partial;	  /* a member could not be read */
	bool has_probes_or_stats; /* the file or a member has; set only if it may be passed over */
	struct absences of_archive, *of_directories;
};

static struct pd_error *absences_init(struct absences *absences, const struct cli *cli,
				      const struct cli_steps *steps)
{
	const size_t count = steps->count + cli->functions.count;
	absences->items = pd_alloc_array(count, sizeof(*absences->items));
	absences->count = absences->items ? count : 0;
	return absences->items ? NULL : pd_no_memory();
}

/* Reports each section or function that no file had, and frees the list. */
static void absences_end(struct absences *absences, struct cli *cli)
{
	pd_vec_each(absence, absences) {
		if (absence->is_found)
			pd_error_destroy(absence->first);
		else
			cli_report(cli, absence->first);
	}
	free(absences->items);
}

/*
 * Reports the result of the step or pattern number `slot`. If it only says that a member or a found
 * file lacks something, it is held back instead.
 */
static void report_or_defer(struct visit *visit, size_t slot, struct pd_error *error)
{
	/*
	 * A found file may lack what a report needs. But if a check applies to it, what the check
	 * needs must be there.
	 */
	const bool is_check = slot < visit->steps->count && visit->steps->items[slot].is_check;
	const bool is_optional = visit->file->is_found && !is_check;
	struct absence *absence =
		&(is_optional ? visit->of_directories : &visit->of_archive)->items[slot];
	if (!error || pd_error_kind(error) != PD_ERROR_ABSENT ||
	    !(is_optional || visit->input.is_archive)) {
		absence->is_found = visit->of_directories->items[slot].is_found = true;
		cli_report(visit->cli, error);
	} else if (absence->first) {
		pd_error_destroy(error);
	} else {
		absence->first = error;
	}
}

/*
 * Whether the step belongs to this visit. -l belongs to both visits of an edit. --samples does not,
 * since a recording cannot be read a second time.
 */
static bool takes_part(const struct visit *visit, const struct cli_step *step)
{
	return visit->choice == ALL_STEPS || step->is_check == (visit->choice == CHECKS) ||
	       step->command == cli_options[OPT_LINE_NUMBERS].command;
}

static bool is_to_be_checked(const struct cli_input *input)
{
	return !input->is_found || cli_has_probes_or_stats(input->binary);
}

/* Whether `step` is to run on `input`. */
static bool applies(const struct visit *visit, const struct cli_step *step,
		    const struct cli_input *input)
{
	return step->command->run && takes_part(visit, step) &&
	       (!step->is_check || is_to_be_checked(input));
}

/* Whether this visit settles if the file is listed as passed over, as the checks and --stats do. */
static bool may_pass_over(const struct visit *visit)
{
	if (cli_steps_have_check(visit->steps))
		return visit->file->is_found && visit->choice != REPORTS;
	return visit->file->is_found && cli_has(visit->cli->args, OPT_STATS);
}

static void run_steps(struct visit *visit, struct cli_input *input)
{
	struct cli *cli = visit->cli;
	struct pd_error *error = NULL;
	pd_vec_each(step, visit->steps) {
		if (!error && step->command->attach && takes_part(visit, step))
			error = step->command->attach(cli, step->state, input);
	}
	pd_vec_each(step, visit->steps) {
		if (!error && applies(visit, step, input))
			report_or_defer(visit, (size_t)(step - visit->steps->items),
					step->command->run(cli, step->state, input));
	}
	cli_report(cli, error);
	pd_vec_each(step, visit->steps) {
		if (step->command->detach && takes_part(visit, step))
			step->command->detach(step->state);
	}
}

/*
 * Handles a member or a found file that has none of the functions of --function. It gets no report
 * of its own, but it still counts in one on several files. The commands that make such reports are
 * those with an `end_archive` hook.
 */
static void run_summing_steps(struct visit *visit, struct cli_input *input)
{
	pd_vec_each(step, visit->steps) {
		if (step->command->end_archive && applies(visit, step, input))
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
	if (!visit->input.is_archive)
		pd_binary_set_fd(binary, visit->input.mapping.fd);
	PD_SCOPED(pd_filter) filter = { 0 };
	for (size_t i = 0; i < cli->functions.count; i++)
		report_or_defer(visit, visit->steps->count + i,
				add_to_filter(cli, &filter, binary, cli->functions.items[i]));
	struct cli_input input = {
		.path = visit->input.path,
		.fd = visit->input.mapping.fd,
		.is_member = visit->input.is_archive,
		.is_found = visit->file->is_found,
		.binary = binary,
		.filter = cli->functions.count ? &filter : NULL,
	};
	visit->has_probes_or_stats |= may_pass_over(visit) && cli_has_probes_or_stats(binary);
	cli->out.file = elf->path;
	cli->out.build_id = elf->build_id;
	if (!(input.is_member || input.is_found) || !input.filter || filter.guids.count)
		run_steps(visit, &input);
	else
		run_summing_steps(visit, &input);
	cli->out.build_id = (struct pd_bytes){ 0 };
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
		if (step->command->end_archive && takes_part(visit, step) && !cli->out.sink->error)
			cli_report(cli,
				   step->command->end_archive(cli, step->state, visit->is_partial));
	}
	cli->out.file = cli->titled = NULL;
}

/* Opens the file, or takes `edited` in its place, and visits each ELF file in it. */
static struct pd_error *read_file(struct visit *visit, struct pd_mapping *edited)
{
	struct cli *cli = visit->cli;
	PD_TRY(absences_init(&visit->of_archive, cli, visit->steps));
	if (edited)
		pd_input_take(visit->file->path, edited, &visit->input);
	else
		PD_TRY(pd_input_open(visit->file->path, &visit->input));
	visit->input.skips_other_files = visit->file->is_found;
	cli_report(cli, visit_members(visit));
	if (visit->input.is_archive)
		end_archive(visit);
	if (may_pass_over(visit) && !visit->has_probes_or_stats && !visit->is_partial)
		visit->file->is_passed_over = true;
	return NULL;
}

/* Runs some steps on the file or, if it is given, on `edited`. False if it could not be read. */
static bool visit_file(struct visit visit, enum step_choice choice, struct pd_mapping *edited)
{
	visit.choice = choice;
	struct pd_error *error = read_file(&visit, edited);
	const bool is_read = !error && (visit.input.is_archive || !visit.is_partial);
	cli_report(visit.cli, error);
	absences_end(&visit.of_archive, visit.cli);
	pd_input_deinit(&visit.input);
	return is_read;
}

/* Runs the reports on the file, then the edit, and then the checks on the result. */
static struct pd_error *edit_file(struct visit visit, const struct cli_step *editor)
{
	if (cli_steps_have_report(visit.steps) && !visit_file(visit, REPORTS, NULL))
		return NULL;
	PD_SCOPED(pd_mapping) edited = { 0 };
	struct pd_mapping *result = cli_steps_have_check(visit.steps) ? &edited : NULL;
	PD_TRY(editor->command->edit(visit.cli, editor->state, visit.file, result));
	if (result)
		visit_file(visit, CHECKS, result);
	return NULL;
}

struct pd_error *cli_run_files(struct cli *cli, struct cli_steps *steps)
{
	struct absences of_directories;
	PD_TRY(absences_init(&of_directories, cli, steps));
	const struct cli_step *editor = cli_steps_edit(steps);
	size_t passed_over = 0;
	cli_input_log_begin_files();
	pd_vec_each(file, &cli->files) {
		if (cli->out.sink->error)
			break;
		cli_input_log_next_file();
		struct visit visit = { cli, steps, file, .of_directories = &of_directories };
		if (editor)
			cli_report(cli, edit_file(visit, editor));
		else
			visit_file(visit, ALL_STEPS, NULL);
		passed_over += file->is_passed_over;
	}
	absences_end(&of_directories, cli);
	if (passed_over && passed_over == cli->files.count && cli_steps_have_check(steps))
		cli_report(
			cli,
			pd_error_create(
				PD_ERROR_ABSENT,
				"no file has probes or stats, so nothing was checked; compile with -g -fpseudo-probe-for-profiling, and do not strip"));
	return NULL;
}
