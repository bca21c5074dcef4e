/*
 * Every option that edits a binary. They are one command so that they combine into one write, to -o
 * or in place. --dry-run stops after the plan.
 */
#include <errno.h>

#include "base/edit_lock.h"
#include "cli/output.h"
#include "report/edit.h"
#include "report/moves.h"

#define MAX_SUMMARY_LINES 20

struct edit_request {
	struct pd_edits edits;
	struct pd_stat_edits stats;
	struct pd_address_map map;
};

static bool is_inline_stat_edit(enum cli_option_id id)
{
	return id == OPT_SET_STAT || id == OPT_ADD_STAT || id == OPT_REMOVE_STAT;
}

static struct pd_stat_edit parse_stat(const struct cli_arg *arg)
{
	if (arg->id == OPT_REMOVE_STAT)
		return (struct pd_stat_edit){ .action = PD_STAT_REMOVE,
					      .key = pd_bytes_of(arg->value) };
	struct pd_stat_edit edit = { .action =
					     arg->id == OPT_SET_STAT ? PD_STAT_SET : PD_STAT_ADD };
	const char *why = pd_stat_edit_parse(pd_bytes_of(arg->value), &edit);
	if (why)
		cli_bad_usage("--%s=%s: %s", cli_options[arg->id].name, arg->value, why);
	return edit;
}

static struct pd_error *prepare(struct cli *cli, void *opaque)
{
	struct edit_request *state = opaque;
	const struct cli_args *args = cli->args;
	state->stats.merge = cli_has(args, OPT_MERGE_STATS);
	state->edits = (struct pd_edits){
		.unmapped = cli_choice(args, OPT_UNMAPPED),
		.pin = cli_has(args, OPT_PIN),
		.repair = cli_has(args, OPT_REPAIR),
		.drop_deleted = cli_has(args, OPT_DROP_DELETED),
		.remove_probes = cli_has(args, OPT_REMOVE_PROBES),
		.add_index = cli_has(args, OPT_ADD_INDEX),
		.remove_index = cli_has(args, OPT_REMOVE_INDEX),
	};
	if (cli->output && cli_files_are_many(&cli->files))
		cli_bad_usage("with -o an edit takes one FILE; to edit several, use --in-place");
	if (cli->output)
		cli_claim(&cli->output_user, "an edit");
	pd_vec_each(arg, &args->in_order) {
		/* Only checked here. `start` adds them, in order with those of --stats-from. */
		if (is_inline_stat_edit(arg->id))
			parse_stat(arg);
		if (is_inline_stat_edit(arg->id) || arg->id == OPT_STATS_FROM ||
		    arg->id == OPT_MERGE_STATS)
			state->edits.stats = &state->stats;
		if ((arg->id == OPT_RELOCATE || arg->id == OPT_STATS_FROM) &&
		    !strcmp(arg->value, "-"))
			cli_claim(&cli->stdin_user,
				  arg->id == OPT_RELOCATE ? "--relocate" : "--stats-from");
	}
	return NULL;
}

static struct pd_error *read_stats(struct cli *cli, struct edit_request *state, const char *path)
{
	PD_SCOPED(pd_lines) lines = { 0 };
	const size_t before = state->stats.list.count;
	PD_TRY(pd_lines_open(path, &lines));
	PD_TRY(pd_stat_edits_read(&state->stats, &lines));
	if (state->stats.list.count == before)
		pd_warn(&cli->reporter, "%s: it holds no stats; did the step that writes it fail?",
			lines.path);
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *opaque)
{
	struct edit_request *state = opaque;
	if (cli->output && !cli_has(cli->args, OPT_DRY_RUN) &&
	    cli_shares_standard_output(cli, cli->output))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the binary and a report would both go to standard output; name a file with -o",
			cli->output);
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_STATS_FROM)
			PD_TRY(read_stats(cli, state, arg->value));
		else if (is_inline_stat_edit(arg->id))
			PD_TRY(pd_stat_edits_add(&state->stats, parse_stat(arg)));
	}
	if (cli_has(cli->args, OPT_RELOCATE)) {
		PD_SCOPED(pd_lines) lines = { 0 };
		PD_TRY(pd_lines_open(cli->args->values[OPT_RELOCATE], &lines));
		PD_TRY(pd_address_map_read(&state->map, &lines));
		state->edits.map = &state->map;
	}
	if (!cli_has(cli->args, OPT_PROBES_FROM))
		return NULL;
	struct pd_binary_options original = pd_editing_options(&cli->binary_options);
	original.debug_file = NULL; /* --debug-file is for FILE */
	return pd_binary_open(cli->args->values[OPT_PROBES_FROM], &original,
			      &state->edits.original);
}

/** The file that is being edited, and where the result goes. */
struct target {
	struct pd_mapping mapping;
	struct pd_elf *elf;
	const char *output; /* NULL in a dry run */
	bool is_in_place;
};

static void target_deinit(struct target *target)
{
	pd_elf_destroy(target->elf);
	pd_mapping_deinit(&target->mapping);
}

static struct pd_error *write_file(struct cli *cli, const struct target *target,
				   const struct pd_rewrite *rewrite, struct cli_output *output)
{
	const int *fd = &target->mapping.fd;
	struct stat status;
	if (fstat(*fd, &status))
		return pd_error_system(errno, "%s", target->elf->path);
	const struct pd_atomic_options how = { .mode = status.st_mode & ACCESSPERMS,
					       .original = target->is_in_place ? fd : NULL };
	PD_TRY(cli_output_open_file(cli, target->output, how, output));
	if (pd_atomic_file_is_terminal(&output->file))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a binary would garble the terminal; name a file with -o",
			target->output);
	pd_rewrite_emit(rewrite, *fd, &output->file, &cli->reporter);
	return cli_output_close(output);
}

/* Says on standard error what the edit changes. A long list of changed stats is cut short. */
static void summarize(struct cli *cli, const struct cli_input *input,
		      const struct pd_edit_plan *plan)
{
	PD_SCOPED(pd_sink) lines = { 0 };
	pd_describe_edit(plan, &lines);
	if (lines.error)
		cli_report(cli, pd_no_memory());
	const size_t changes = plan->stats.changes.count;
	for (size_t at = 0, number = 0; at < lines.size && !lines.error; number++) {
		const char *line = (const char *)lines.data + at;
		if (number < MAX_SUMMARY_LINES || number >= changes)
			cli_note(cli, "%s: %s", input->path, line);
		else if (number == MAX_SUMMARY_LINES)
			cli_note(cli, "%s: and %zu more; --dry-run lists every key", input->path,
				 changes - number);
		at += strlen(line) + 1;
	}
}

static struct pd_error *edit(struct cli *cli, const struct edit_request *state,
			     const struct cli_input *input)
{
	PD_SCOPED(target) target = { 0 };
	if (!cli_has(cli->args, OPT_DRY_RUN))
		target.output = cli_has(cli->args, OPT_IN_PLACE) ? input->path : cli->output;
	/* Mapped again, because another edit may have replaced the file since it was opened. */
	PD_TRY(pd_map_for_edit(input->path, target.output, &target.mapping, &target.is_in_place));
	PD_TRY(pd_elf_open(input->path, target.mapping.bytes, true, &target.elf));
	PD_SCOPED(pd_edit_plan) plan = { 0 };
	PD_TRY(pd_plan_edits(target.elf, &cli->binary_options, &state->edits, &plan));
	if (cli_has(cli->args, OPT_DRY_RUN)) {
		pd_progress(&cli->reporter, NULL, 0, 0);
		cli_begin_report(cli, input);
		PD_TRY(pd_render_moves(&cli->out, &plan));
		pd_render_edit(&cli->out, &plan);
		return NULL;
	}
	const bool writes = plan.rewrite.changes || !cli_has(cli->args, OPT_IN_PLACE);
	PD_SCOPED(cli_output) output = { 0 };
	if (writes)
		PD_TRY(write_file(cli, &target, &plan.rewrite, &output));
	pd_progress(&cli->reporter, NULL, 0, 0);
	summarize(cli, input, &plan);
	if (cli->out.format == PD_JSON && !cli_is_standard_output(target.output))
		pd_render_edit(&cli->out, &plan);
	/* Last, so that a failed run never leaves an edited file. */
	return writes ? cli_output_commit(&output) : NULL;
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	if (input->is_member)
		return cli_refuse_archive(cli, input, "edited");
	struct pd_error *error = edit(cli, opaque, input);
	pd_progress(&cli->reporter, NULL, 0, 0);
	return error;
}

static void release(void *opaque)
{
	struct edit_request *state = opaque;
	pd_stat_edits_deinit(&state->stats);
	pd_address_map_deinit(&state->map);
	pd_binary_destroy(state->edits.original);
}

const struct cli_command cli_edit = {
	.state_size = sizeof(struct edit_request),
	.prepare = prepare,
	.start = start,
	.run = run,
	.release = release,
};
