#include "cli/pending_edit.h"

#include "base/edit_lock.h"
#include "base/input_file.h"

struct pd_error *cli_pending_open(const struct cli *cli, const struct cli_file *file,
				  struct cli_pending_edit *edit)
{
	edit->file = file;
	if (!cli_has(cli->args, OPT_DRY_RUN))
		edit->target = cli_has(cli->args, OPT_IN_PLACE) ? file->path : cli->output;
	PD_TRY(pd_map_for_edit(file->path, edit->target, &edit->input, &edit->is_in_place));
	PD_TRY(pd_stamp_input(file->path, edit->input.fd, &edit->stamp));
	edit->stamp.fd = -1; /* the stamp outlives the mapping */
	return NULL;
}

/* In a dry run the new file exists only in memory, for the checks. */
static struct pd_error *map_unwritten(const struct cli_pending_edit *edit,
				      const struct pd_rewrite *rewrite, struct pd_mapping *result)
{
	if (!rewrite->changes)
		return pd_mapping_of_descriptor(edit->file->path, edit->input.fd, result);
	PD_SCOPED(pd_atomic_file) scratch = { 0 };
	PD_TRY(pd_atomic_file_open("/dev/null", (struct pd_atomic_options){ .is_held = true },
				   &scratch));
	pd_rewrite_emit(rewrite, edit->input.fd, &scratch, NULL);
	return pd_atomic_file_map(&scratch, result);
}

struct pd_error *cli_pending_write(struct cli *cli, struct cli_pending_edit *edit,
				   const struct pd_rewrite *rewrite, struct pd_mapping *result)
{
	if (!edit->target || (!rewrite->changes && cli_has(cli->args, OPT_IN_PLACE)))
		return result ? map_unwritten(edit, rewrite, result) : NULL;
	const struct pd_atomic_options how = {
		.mode = edit->stamp.status.st_mode & ACCESSPERMS,
		.original = edit->is_in_place ? &edit->input.fd : NULL,
		.is_forced = cli_has(cli->args, OPT_FORCE),
	};
	struct pd_atomic_file *file = &edit->output.file;
	PD_TRY(cli_output_open_file(cli, edit->target, how, &edit->output));
	if (pd_atomic_file_is_terminal(file))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a binary would garble the terminal; name a file with -o",
			edit->target);
	pd_rewrite_emit(rewrite, edit->input.fd, file, &cli->reporter);
	if (result)
		PD_TRY(pd_atomic_file_map(file, result));
	PD_TRY(cli_output_close(&edit->output));
	edit->is_written = true;
	return NULL;
}

bool cli_pending_is_outdated(const struct cli_pending_edit *edit)
{
	if (!edit->is_written || !edit->is_in_place)
		return false;
	struct stat now;
	PD_AUTO(pd_error) *change = pd_require_unchanged(&edit->stamp);
	return change || stat(edit->stamp.path, &now) ||
	       !pd_is_same_file(&now, &edit->stamp.status);
}

struct pd_error *cli_pending_lock(struct cli_pending_edit *edit)
{
	if (!edit->is_written || edit->input.bytes.data)
		return NULL;
	return pd_map_for_edit(edit->file->path, edit->target, &edit->input, &edit->is_in_place);
}

struct pd_error *cli_pending_commit(struct cli *cli, struct cli_pending_edit *edit)
{
	if (!edit->is_written)
		return NULL;
	PD_TRY(cli_output_put_in_place(cli, &edit->output.file));
	if (!edit->is_in_place)
		return NULL;
	pd_vec_each(name, &edit->file->other_names)
		PD_TRY(pd_atomic_file_relink(&edit->output.file, *name));
	struct stat old;
	if (edit->stamp.status.st_nlink > 1 && !fstat(edit->input.fd, &old) && old.st_nlink)
		cli_note(cli, "%s: %ju hard link%s not named here keep%s the old contents",
			 edit->file->path, (uintmax_t)old.st_nlink, pd_plural(old.st_nlink),
			 old.st_nlink == 1 ? "s" : "");
	return NULL;
}

void cli_pending_edit_deinit(struct cli_pending_edit *edit)
{
	cli_output_deinit(&edit->output);
	pd_mapping_deinit(&edit->input);
	*edit = (struct cli_pending_edit){ 0 };
}
