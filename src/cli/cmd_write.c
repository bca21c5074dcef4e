/* Every edit, so that they combine into one write. */
#include <errno.h>

#include "base/edit_lock.h"
#include "cli/output.h"
#include "report/edit.h"
#include "report/moves.h"

#define MAX_ACCOUNT_LINES 20

enum {
	SET_STAT = CLI_FIRST_KEY,
	ADD_STAT,
	REMOVE_STAT,
	STATS_FROM,
	MERGE_STATS,
	RELOCATE,
	PROBES_FROM,
	PIN,
	REPAIR,
	DROP_DELETED,
	REMOVE_PROBES,
	ADD_INDEX,
	REMOVE_INDEX,
	UNMAPPED,
	IN_PLACE,
	DRY_RUN,
};

static const struct argp_option options[] = {
	{ "set-stat", SET_STAT, "KEY=N", 0, "Make KEY sum to N, creating it if needed",
	  CLI_WRITING },
	{ "add-stat", ADD_STAT, "KEY=N", 0, "Add N to the sum of KEY", CLI_WRITING },
	{ "remove-stat", REMOVE_STAT, "KEY", 0, "Remove KEY from every module", CLI_WRITING },
	{ "stats-from", STATS_FROM, "FILE", 0,
	  "Set the stats in FILE: lines of KEY=N, or the tsv of --stats", CLI_WRITING },
	{ "merge-stats", MERGE_STATS, NULL, 0, "Keep one pair a key, holding the sum",
	  CLI_WRITING },
	{ "relocate", RELOCATE, "MAP", 0,
	  "Move, copy and delete probes by lines of OLD[-END] NEW[,NEW...] or OLD[-END] deleted",
	  CLI_WRITING },
	{ "probes-from", PROBES_FROM, "ORIGINAL", 0,
	  "Give FILE the probes of the binary that BOLT or strip made it from", CLI_WRITING },
	{ "pin", PIN, NULL, 0, "Store absolute addresses, which survive strip and renaming",
	  CLI_WRITING },
	{ "repair", REPAIR, NULL, 0, "Pin, and salvage known damage even at a loss", CLI_WRITING },
	{ "drop-deleted", DROP_DELETED, NULL, 0, "Leave deleted probes out of the section",
	  CLI_WRITING },
	{ "remove-probes", REMOVE_PROBES, NULL, 0, "Remove both probe sections", CLI_WRITING },
	{ "add-index", ADD_INDEX, NULL, 0, "Store an index, for look-ups in milliseconds",
	  CLI_WRITING },
	{ "remove-index", REMOVE_INDEX, NULL, 0, "Remove the index", CLI_WRITING },
	{ "unmapped", UNMAPPED, "WHAT", 0,
	  "For probes that no rule of MAP covers: keep (default), delete or error",
	  CLI_WRITING_OPTIONS },
	{ "in-place", IN_PLACE, NULL, 0, "Replace each FILE with its edited version",
	  CLI_WRITING_OPTIONS },
	{ "dry-run", DRY_RUN, NULL, 0, "Print what would change and write nothing",
	  CLI_WRITING_OPTIONS },
	{ 0 },
};

/* An edit of stats as typed. Files are read only once the command line is known to be good. */
struct stat_option {
	struct pd_stat_edit edit;
	const char *file; /* --stats-from; then `edit` is unused */
};

struct writing {
	PD_VEC(struct stat_option) stat_options;
	const char *map_path, *original_path;
	bool in_place, dry_run;

	struct pd_edits edits;
	struct pd_stat_edits stats;
	struct pd_address_map map;
};

static void parse_stat(struct writing *state, int key, const char *text,
		       const struct argp_state *usage)
{
	struct stat_option option = {
		.edit = { .action = PD_STAT_REMOVE, .key = pd_bytes_of(text) },
	};
	if (key == STATS_FROM) {
		option.file = text;
	} else if (key != REMOVE_STAT) {
		option.edit.action = key == SET_STAT ? PD_STAT_SET : PD_STAT_ADD;
		const char *why = pd_stat_edit_parse(pd_bytes_of(text), &option.edit);
		if (why)
			argp_error(usage, "--%s=%s: %s", key == SET_STAT ? "set-stat" : "add-stat",
				   text, why);
	}
	if (!pd_vec_push(&state->stat_options, option))
		argp_failure(usage, CLI_TROUBLE, ENOMEM, "cannot list the edits");
}

static const char *const unmapped_names[] = { [PD_UNMAPPED_KEEP] = "keep",
					      [PD_UNMAPPED_DELETE] = "delete",
					      [PD_UNMAPPED_ERROR] = "error",
					      NULL };

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct writing *state = usage->input;
	switch (key) {
	case SET_STAT:
	case ADD_STAT:
	case REMOVE_STAT:
	case STATS_FROM:
		parse_stat(state, key, argument, usage);
		return 0;
	case RELOCATE:
	case PROBES_FROM:
		if (state->map_path || state->original_path)
			argp_error(
				usage,
				"probes can follow one --relocate or --probes-from; use a run for each");
		*(key == RELOCATE ? &state->map_path : &state->original_path) = argument;
		return 0;
	case UNMAPPED:
		state->edits.unmapped = cli_choose("--unmapped", argument, unmapped_names, usage);
		return 0;
	default:
		state->stats.merge |= key == MERGE_STATS;
		state->edits.pin |= key == PIN;
		state->edits.repair |= key == REPAIR;
		state->edits.drop_deleted |= key == DROP_DELETED;
		state->edits.remove_probes |= key == REMOVE_PROBES;
		state->edits.add_index |= key == ADD_INDEX;
		state->edits.remove_index |= key == REMOVE_INDEX;
		state->in_place |= key == IN_PLACE;
		state->dry_run |= key == DRY_RUN;
		return key >= SET_STAT && key <= DRY_RUN ? 0 : ARGP_ERR_UNKNOWN;
	}
}

static void check_destination(struct cli *cli, const struct argp_state *usage)
{
	if (cli->output && cli->files.count > 1)
		argp_error(usage, "-o takes one input; use --in-place for several");
	if (cli->output)
		cli_claim(&cli->output_user, "an edit", usage);
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	struct writing *state = opaque;
	const struct pd_edits *edits = &state->edits;
	const bool edits_probes = state->map_path || state->original_path || edits->pin ||
				  edits->repair || edits->drop_deleted;
	if (!edits_probes && !edits->remove_probes && !edits->add_index && !edits->remove_index &&
	    !state->stat_options.count && !state->stats.merge)
		return CLI_UNUSED;
	check_destination(cli, usage);
	if (state->map_path && !strcmp(state->map_path, "-"))
		cli_claim(&cli->stdin_user, "--relocate", usage);
	pd_vec_each(option, &state->stat_options) {
		if (option->file && !strcmp(option->file, "-"))
			cli_claim(&cli->stdin_user, "--stats-from", usage);
	}
	return CLI_ACTION;
}

static struct pd_error *read_stats(struct cli *cli, struct writing *state, const char *path)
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
	struct writing *state = opaque;
	if (cli->output && !state->dry_run && cli_shares_standard_output(cli, cli->output))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the binary and a report would both go to standard output; name a file with -o",
			cli->output);
	pd_vec_each(option, &state->stat_options)
		PD_TRY(option->file ? read_stats(cli, state, option->file)
				    : pd_stat_edits_add(&state->stats, option->edit));
	if (state->stat_options.count || state->stats.merge)
		state->edits.stats = &state->stats;
	if (state->map_path) {
		PD_SCOPED(pd_lines) lines = { 0 };
		PD_TRY(pd_lines_open(state->map_path, &lines));
		PD_TRY(pd_address_map_read(&state->map, &lines));
		state->edits.map = &state->map;
	}
	if (!state->original_path)
		return NULL;
	struct pd_binary_options original = pd_editing_options(&cli->binary_options);
	original.debug_file = NULL; /* that is FILE's */
	return pd_binary_open(state->original_path, &original, &state->edits.original);
}

/** The file that is being edited, and where the result goes. */
struct subject {
	struct pd_mapping mapping;
	struct pd_elf *elf;
	const char *output; /* NULL in a dry run */
	bool is_in_place;
};

static void subject_deinit(struct subject *subject)
{
	pd_elf_destroy(subject->elf);
	pd_mapping_deinit(&subject->mapping);
}

static struct pd_error *write_file(struct cli *cli, const struct subject *subject,
				   const struct pd_rewrite *rewrite, struct cli_output *output)
{
	const int *fd = &subject->mapping.fd;
	struct stat status;
	if (fstat(*fd, &status))
		return pd_error_system(errno, "%s", subject->elf->path);
	const struct pd_atomic_options how = { .mode = status.st_mode & ACCESSPERMS,
					       .original = subject->is_in_place ? fd : NULL };
	PD_TRY(cli_output_open_file(cli, subject->output, how, output));
	if (pd_atomic_file_is_terminal(&output->file))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a binary would garble the terminal; name a file with -o",
			subject->output);
	pd_rewrite_emit(rewrite, *fd, &output->file, &cli->reporter);
	return cli_output_close(output);
}

static void give_account(struct cli *cli, const struct cli_input *input,
			 const struct pd_edit_plan *plan)
{
	PD_SCOPED(pd_sink) lines = { 0 };
	pd_describe_edit(plan, &lines);
	if (lines.error)
		cli_report(cli, pd_no_memory());
	const size_t changes = plan->stats.changes.count;
	for (size_t at = 0, number = 0; at < lines.size && !lines.error; number++) {
		const char *line = (const char *)lines.data + at;
		if (number < MAX_ACCOUNT_LINES || number >= changes)
			cli_note(cli, "%s: %s", input->path, line);
		else if (number == MAX_ACCOUNT_LINES)
			cli_note(cli, "%s: and %zu more; --dry-run lists every key", input->path,
				 changes - number);
		at += strlen(line) + 1;
	}
}

static struct pd_error *edit(struct cli *cli, const struct writing *state,
			     const struct cli_input *input)
{
	PD_SCOPED(subject) subject = { 0 };
	if (!state->dry_run)
		subject.output = state->in_place ? input->path : cli->output;
	/* Mapped again, because another edit may have replaced the file since it was opened. */
	PD_TRY(pd_map_for_edit(input->path, subject.output, &subject.mapping,
			       &subject.is_in_place));
	PD_TRY(pd_elf_open(input->path, subject.mapping.bytes, true, &subject.elf));
	PD_SCOPED(pd_edit_plan) plan = { 0 };
	PD_TRY(pd_plan_edits(subject.elf, &cli->binary_options, &state->edits, &plan));
	if (state->dry_run) {
		pd_progress(&cli->reporter, NULL, 0, 0);
		cli_begin_report(cli, input);
		PD_TRY(pd_render_moves(&cli->out, &plan));
		pd_render_edit(&cli->out, &plan);
		return NULL;
	}
	const bool writes = plan.rewrite.changes || !state->in_place;
	PD_SCOPED(cli_output) output = { 0 };
	if (writes)
		PD_TRY(write_file(cli, &subject, &plan.rewrite, &output));
	pd_progress(&cli->reporter, NULL, 0, 0);
	give_account(cli, input, &plan);
	if (cli->out.format == PD_JSON && !cli_is_standard_output(subject.output))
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
	struct writing *state = opaque;
	pd_vec_free(&state->stat_options);
	pd_stat_edits_deinit(&state->stats);
	pd_address_map_deinit(&state->map);
	pd_binary_destroy(state->edits.original);
}

const struct cli_command cli_write = {
	.options = options,
	.state_size = sizeof(struct writing),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.release = release,
};
