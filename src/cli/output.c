#include "cli/output.h"

#include <unistd.h>

#include "base/input_file.h"
#include "base/output_guard.h"
#include "cli/input_log.h"
#include "cli/temporary.h"
#include "object/elf/input.h"
#include "pgo/perf/overwrite.h"

struct pd_error *cli_output_open_file(struct cli *cli, const char *path,
				      struct pd_atomic_options options, struct cli_output *ret)
{
	path = strcmp(path, "-") ? path : "/dev/stdout";
	*ret = (struct cli_output){ .sink = &ret->file.sink, .cli = cli };
	if (cli->closed_stream)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: not written, because standard %s is closed; redirect it to /dev/null instead",
			path, cli->closed_stream);
	if (!options.original)
		PD_TRY(cli_require_not_input(path));
	PD_TRY(pd_require_no_recording(path));
	options.reporter = &cli->reporter;
	options.is_held = cli->actions > 1;
	return cli_temporary_open(path, options, &ret->file);
}

static bool is_binary(const char *path)
{
	struct pd_output_head head;
	const struct pd_bytes bytes = pd_read_output_head(path, &head);
	return pd_bytes_starts(bytes, ELFMAG) || pd_input_over(path, bytes).is_archive;
}

struct pd_error *cli_output_open(struct cli *cli, struct cli_output *ret)
{
	*ret = (struct cli_output){ .sink = cli->out.sink, .cli = cli };
	const char *path = cli->output ? cli->output : "-";
	if (!strcmp(path, "-") && !cli->reports_to_stderr)
		return NULL;
	if (strcmp(path, "-") != 0 && is_binary(path))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: this is a binary, and %s does not write one; give -o another name",
			path, cli->output_user);
	return cli_output_open_file(cli, path, (struct pd_atomic_options){ .mode = 0666 }, ret);
}

bool cli_is_standard_output(const char *path)
{
	return !strcmp(path, "-") || pd_names_file(path, STDOUT_FILENO);
}

bool cli_shares_standard_output(const struct cli *cli)
{
	return cli->output_user && cli->actions > 1 &&
	       cli_is_standard_output(cli->output ? cli->output : "-") &&
	       !pd_names_file("/dev/null", STDOUT_FILENO);
}

static bool is_file(const struct cli_output *output)
{
	return output->sink == &output->file.sink;
}

struct pd_error *cli_output_close(struct cli_output *output)
{
	if (is_file(output) && !output->is_closed)
		PD_TRY(pd_atomic_file_close(&output->file));
	output->is_closed = true;
	output->cli->has_closed_output |=
		is_file(output) && (output->file.temporary || output->cli->actions > 1);
	PD_TRY(cli_require_inputs_unchanged());
	return output->cli->out_of_memory ? pd_no_memory() : NULL;
}

struct pd_error *cli_output_commit(struct cli_output *output)
{
	PD_TRY(cli_output_close(output));
	if (!is_file(output))
		return NULL;
	if (!pd_vec_push(&output->cli->held_outputs, output->file))
		return pd_no_memory();
	output->file = (struct pd_atomic_file){ 0 };
	return NULL;
}

void cli_output_deinit(struct cli_output *output)
{
	pd_atomic_file_deinit(&output->file);
}

/*
 * Check again: other commands may have read more files, and time has passed, since this output was
 * closed.
 */
struct pd_error *cli_output_put_in_place(struct cli *cli, struct pd_atomic_file *file)
{
	if (file->temporary && !file->is_in_place)
		PD_TRY(cli_require_not_input(file->path));
	PD_TRY(cli_require_inputs_unchanged());
	if (pd_sink_flush(cli->out.sink))
		return pd_error_create(PD_ERROR_SYSTEM,
				       "%s: not written, because the report could not be",
				       file->path);
	return pd_atomic_file_commit(file);
}

void cli_output_end_run(struct cli *cli)
{
	pd_vec_each(file, &cli->held_outputs) {
		if (cli->status == CLI_DONE)
			cli_report(cli, cli_output_put_in_place(cli, file));
		pd_atomic_file_deinit(file);
	}
	pd_vec_free(&cli->held_outputs);
}
