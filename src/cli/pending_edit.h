/*
 * An edited file on its way to its place. Every file of a run is first written beside its target
 * and checked there. Only when all have passed are they renamed, one after the other.
 */
#pragma once
#include "base/output_guard.h"
#include "cli/output.h"
#include "object/elf/writer/rewrite.h"

/** Zero-initialised is empty. It must not move. */
struct cli_pending_edit {
	const struct cli_file *file;
	struct pd_mapping input; /* while it is mapped, other edits of the file wait */

	/* private */
	const char *target; /* NULL in a dry run */
	struct pd_input_stamp stamp;
	struct cli_output output;
	bool is_in_place, is_written;
};

/** Waits for other edits of the file, and maps it as edit->input. */
PD_MUST_USE struct pd_error *cli_pending_open(const struct cli *cli, const struct cli_file *file,
					      struct cli_pending_edit *edit);
/**
 * Writes the new file, unless this is a dry run or the file is its own result. If `result` is not
 * NULL, it maps the new contents in any case.
 */
PD_MUST_USE struct pd_error *cli_pending_write(struct cli *cli, struct cli_pending_edit *edit,
					       const struct pd_rewrite *rewrite,
					       struct pd_mapping *result);
/** Whether the file to be replaced is no longer what the edit was made from. */
bool cli_pending_is_outdated(const struct cli_pending_edit *edit);
/** Waits for other edits again, if edit->input has been unmapped. */
PD_MUST_USE struct pd_error *cli_pending_lock(struct cli_pending_edit *edit);
/** Puts the new file in place, under each of the names that the run knows it by. */
PD_MUST_USE struct pd_error *cli_pending_commit(struct cli *cli, struct cli_pending_edit *edit);
void cli_pending_edit_deinit(struct cli_pending_edit *edit);
