/*
 * Every option that edits a binary. They are one command so that they combine into one write, to -o
 * or in place. pending_edit.h says how the new files reach their places.
 */
#include "base/bounds.h"
#include "cli/input_log.h"
#include "cli/pending_edit.h"
#include "cli/store_check.h"
#include "object/elf/writer/archive.h"
#include "report/edit.h"
#include "report/moves.h"

struct edit_request {
	struct pd_edits edits;
	struct pd_stat_edits stats;
	/* How many of the stat edits apply to all files. Those of --store-check come after them. */
	size_t common_stats;
	struct cli_stored_check check;
	struct pd_address_map map;
	/* It has room for all files from the start, so that no item moves. */
	PD_VEC(struct cli_pending_edit) pending;
	bool is_checked;     /* --verify or a gate must pass the results */
	bool has_met_probes; /* some file had probes that can be pinned or indexed */
};

static bool is_inline_stat_edit(enum cli_option_id id)
{
	return id == OPT_SET_STAT || id == OPT_ADD_STAT || id == OPT_REMOVE_STAT ||
	       id == OPT_SET_LABEL;
}

static struct pd_stat_edit parse_stat(const struct cli_arg *arg)
{
	if (arg->id == OPT_REMOVE_STAT)
		return (struct pd_stat_edit){ .action = PD_STAT_REMOVE,
					      .key = pd_bytes_of(arg->value) };
	struct pd_stat_edit edit = { .action =
					     arg->id == OPT_SET_STAT ? PD_STAT_SET : PD_STAT_ADD };
	const char *why = (arg->id == OPT_SET_LABEL ? pd_label_edit_parse : pd_stat_edit_parse)(
		pd_bytes_of(arg->value), &edit);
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
		.force = cli_has(args, OPT_FORCE),
	};
	if (cli->output && cli_files_are_many(&cli->files))
		cli_bad_usage("with -o an edit takes one FILE; to edit several, use --in-place");
	if (cli->files.has_directory && cli_has(args, OPT_RELOCATE))
		cli_bad_usage("--relocate takes no directory: name the file that the map is for");
	if (cli_has(args, OPT_STORE_CHECK) && !cli_has(args, OPT_CHECK_PROFILE))
		cli_bad_usage("--store-check needs --check-profile");
	if (cli->output)
		cli_claim(&cli->output_user, "an edit");
	pd_vec_each(arg, &args->in_order) {
		/*
		 * The edits are only validated here. `start` adds them, in order with those of
		 * --stats-from.
		 */
		if (is_inline_stat_edit(arg->id))
			parse_stat(arg);
		if (is_inline_stat_edit(arg->id) || arg->id == OPT_STATS_FROM ||
		    arg->id == OPT_MERGE_STATS || arg->id == OPT_STORE_CHECK)
			state->edits.stats = &state->stats;
		if ((arg->id == OPT_RELOCATE || arg->id == OPT_STATS_FROM) &&
		    !strcmp(arg->value, "-"))
			cli_claim(&cli->stdin_user,
				  arg->id == OPT_RELOCATE ? "--relocate" : "--stats-from");
	}
	return NULL;
}

static struct pd_error *read_stats(struct edit_request *state, const char *path)
{
	PD_SCOPED(pd_lines) lines = { 0 };
	const size_t before = state->stats.list.count;
	PD_TRY(pd_lines_open(path, &lines));
	PD_TRY(pd_stat_edits_read(&state->stats, &lines));
	if (state->stats.list.count == before)
		return pd_error_create(PD_ERROR_REFUSED,
				       "%s: it holds no stats; did the step that writes it fail?",
				       lines.path);
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *opaque)
{
	struct edit_request *state = opaque;
	if (!pd_vec_reserve(&state->pending, cli->files.count))
		return pd_no_memory();
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_STATS_FROM)
			PD_TRY(read_stats(state, arg->value));
		else if (is_inline_stat_edit(arg->id))
			PD_TRY(pd_stat_edits_add(&state->stats, parse_stat(arg)));
	}
	state->common_stats = state->stats.list.count;
	if (cli_has(cli->args, OPT_STORE_CHECK))
		PD_TRY(cli_stored_check_init(cli, &state->check));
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

/* Says on standard error what the edit changes. A long list of changed stats is cut short. */
static void summarize(struct cli *cli, const struct pd_edit_plan *plan)
{
	PD_SCOPED(pd_sink) lines = { 0 };
	pd_describe_edit(plan, &lines);
	if (lines.error) {
		cli_report(cli, pd_no_memory());
		return;
	}
	const size_t changes = plan->stats.changes.count;
	size_t number = 0;
	cli_each_note(line, &lines) {
		if (number < PD_MAX_SHOWN_EDITS || number >= changes)
			cli_note(cli, "%s: %s", cli->out.file, line);
		else if (number == PD_MAX_SHOWN_EDITS)
			cli_note(cli, "%s: and %zu more; --dry-run lists every key", cli->out.file,
				 changes - number);
		number++;
	}
}

static struct pd_error *report(struct cli *cli, const struct pd_edit_plan *plan, bool is_member)
{
	struct pd_error *error = NULL;
	pd_progress(&cli->reporter, NULL, 0, 0);
	cli->out.file = plan->rewrite.elf->path;
	if (cli_has(cli->args, OPT_DRY_RUN)) {
		cli_begin_report(cli, &(struct cli_input){ .is_member = is_member });
		error = pd_render_moves(&cli->out, plan);
		if (!error)
			pd_render_edit(&cli->out, plan);
	} else {
		summarize(cli, plan);
		if (cli->out.format == PD_JSON &&
		    !(cli->output && cli_is_standard_output(cli->output)))
			pd_render_edit(&cli->out, plan);
	}
	cli->out.file = cli->titled = NULL;
	return error;
}

static bool needs_linked_probes(const struct pd_edits *edits)
{
	return edits->pin || edits->repair || edits->drop_deleted || edits->add_index;
}

/* A directory may hold objects, and programs without probes. They take only the other edits. */
static struct pd_edits edits_for(struct edit_request *state, const struct cli_file *file,
				 const struct pd_elf *elf)
{
	struct pd_edits edits = state->edits;
	if (file->is_found && !edits.original &&
	    (elf->is_object || !pd_elf_find(elf, PD_PROBE_SECTION, NULL)))
		edits.pin = edits.repair = edits.drop_deleted = edits.add_index = false;
	state->has_met_probes |= needs_linked_probes(&edits);
	return edits;
}

/* With --store-check, gives the file or its ELF member of that number its share of the result. */
static struct pd_error *add_check(const struct cli *cli, struct edit_request *state,
				  const struct cli_file *file, size_t member)
{
	if (!cli_has(cli->args, OPT_STORE_CHECK))
		return NULL;
	state->stats.list.count = state->common_stats;
	return cli_stored_check_edits(&state->check, (size_t)(file - cli->files.items), member,
				      &state->stats);
}

/* Treats the file as an edit that changes nothing, and says why. */
static struct pd_error *leave_alone(struct cli *cli, struct cli_pending_edit *pending,
				    const char *why, struct pd_mapping *result)
{
	cli_note(cli, "%s: passed over, since %s", pending->file->path, why);
	return cli_pending_write(cli, pending, &(struct pd_rewrite){ 0 }, result);
}

static struct pd_error *edit_elf(struct cli *cli, struct edit_request *state,
				 struct cli_pending_edit *pending, struct pd_mapping *result)
{
	PD_AUTO(pd_elf) *elf = NULL;
	PD_TRY(pd_elf_open(pending->file->path, pending->input.bytes, true, &elf));
	if (pending->file->is_found && !elf->sections.count)
		return leave_alone(cli, pending, "it has no sections", result);
	PD_TRY(add_check(cli, state, pending->file, 0));
	const struct pd_edits edits = edits_for(state, pending->file, elf);
	PD_SCOPED(pd_edit_plan) plan = { 0 };
	PD_TRY(pd_plan_edits(elf, &cli->binary_options, &edits, &plan));
	PD_TRY(cli_pending_write(cli, pending, &plan.rewrite, result));
	return report(cli, &plan, false);
}

/* Each ELF member is edited as if it were a file. The others are copied. */
static struct pd_error *edit_archive(struct cli *cli, struct edit_request *state,
				     struct cli_pending_edit *pending, struct pd_input *input,
				     struct pd_mapping *result)
{
	if (input->is_thin)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a thin archive only names its members; edit those, and run ar again",
			input->path);
	input->skips_other_files = true;
	PD_SCOPED(pd_archive_rewrite) archive = { 0 };
	for (size_t member = 0;; member++) {
		PD_AUTO(pd_elf) *elf = NULL;
		PD_TRY(pd_input_next(input, &elf));
		if (!elf && !member)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: no member is an ELF file; if they are bitcode, as -flto makes, edit the linked file",
				input->path);
		if (!elf)
			break;
		PD_TRY(add_check(cli, state, pending->file, member));
		const struct pd_edits edits = edits_for(state, pending->file, elf);
		PD_SCOPED(pd_edit_plan) plan = { 0 };
		PD_TRY(pd_plan_edits(elf, &cli->binary_options, &edits, &plan));
		PD_TRY(pd_archive_replace(&archive, input, &plan.rewrite));
		PD_TRY(report(cli, &plan, true));
	}
	PD_TRY(pd_archive_lay_out(&archive, input));
	return cli_pending_write(cli, pending, &archive.whole, result);
}

static struct pd_error *write_pending(struct cli *cli, struct edit_request *state,
				      const struct cli_file *file, struct cli_pending_edit *pending,
				      struct pd_mapping *result)
{
	PD_TRY(cli_pending_open(cli, file, pending));
	if (file->is_outside)
		return leave_alone(cli, pending,
				   "it leads out of the directory; name it to edit it", result);
	struct pd_input input = pd_input_over(file->path, pending->input.bytes);
	struct pd_error *error = input.is_archive
					 ? edit_archive(cli, state, pending, &input, result)
					 : edit_elf(cli, state, pending, result);
	pd_progress(&cli->reporter, NULL, 0, 0);
	return error;
}

static struct pd_error *edit(struct cli *cli, void *opaque, const struct cli_file *file,
			     struct pd_mapping *result)
{
	struct edit_request *state = opaque;
	struct cli_pending_edit *pending = &state->pending.items[state->pending.count++];
	*pending = (struct cli_pending_edit){ 0 };
	state->is_checked = result;
	struct pd_error *error = write_pending(cli, state, file, pending, result);
	if (error)
		cli_pending_edit_deinit(pending);
	/*
	 * While a file is mapped, it is locked against other edits. Two runs that locked the same
	 * files in different orders would wait for each other for ever. So with several files, each
	 * is unlocked here, and `commit` locks one at a time.
	 */
	if (cli->files.count > 1)
		pd_mapping_deinit(&pending->input);
	return error;
}

static struct pd_error *finish(struct cli *cli, void *opaque)
{
	const struct edit_request *state = opaque;
	if (cli->status != CLI_DONE || !needs_linked_probes(&state->edits) || state->has_met_probes)
		return NULL;
	return pd_error_create(
		PD_ERROR_ABSENT,
		"no linked file has probes to edit; compile with -g -fpseudo-probe-for-profiling, and edit before llvm-strip");
}

static struct pd_error *require_current(const struct cli_pending_edit *pending)
{
	if (!cli_pending_is_outdated(pending))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it changed during the edit, and is left as it is; run again when nothing writes to it",
		pending->file->path);
}

/*
 * With several files, another run may have edited one meanwhile. It is then edited afresh, so that
 * both edits take effect, unless the run has checks, which have seen only the earlier result.
 */
static struct pd_error *commit(struct cli *cli, void *opaque)
{
	struct edit_request *state = opaque;
	const bool may_repeat = cli->files.count > 1 && !state->is_checked;
	pd_vec_each(pending, &state->pending)
		PD_TRY(may_repeat ? NULL : require_current(pending));
	pd_vec_each(pending, &state->pending) {
		const struct cli_file *file = pending->file;
		if (cli->files.count > 1)
			cli_input_log_next_file();
		PD_TRY(cli_pending_lock(pending));
		if (may_repeat && cli_pending_is_outdated(pending)) {
			cli_pending_edit_deinit(pending);
			PD_TRY(write_pending(cli, state, file, pending, NULL));
		}
		PD_TRY(require_current(pending));
		PD_TRY(cli_pending_commit(cli, pending));
		cli_pending_edit_deinit(pending);
	}
	return NULL;
}

static void release(void *opaque)
{
	struct edit_request *state = opaque;
	pd_vec_each(pending, &state->pending)
		cli_pending_edit_deinit(pending);
	pd_vec_free(&state->pending);
	pd_stat_edits_deinit(&state->stats);
	cli_stored_check_deinit(&state->check);
	pd_address_map_deinit(&state->map);
	pd_binary_destroy(state->edits.original);
}

const struct cli_command cli_edit = {
	.state_size = sizeof(struct edit_request),
	.prepare = prepare,
	.start = start,
	.edit = edit,
	.finish = finish,
	.commit = commit,
	.release = release,
};
