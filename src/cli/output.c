#include "cli/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/input_file.h"
#include "cli/input_log.h"
#include "cli/temporary.h"
#include "object/elf/input.h"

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
	options.reporter = &cli->reporter;
	return cli_temporary_open(path, options, &ret->file);
}

/* Whether `path` is an ELF file or an archive. pd_mapping_open would log it as an input. */
static bool is_binary(const char *path)
{
	const int fd = pd_atomic_file_is_direct(path) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	uint8_t head[EI_NIDENT];
	const ssize_t size = read(fd, head, sizeof(head));
	close(fd);
	const struct pd_bytes bytes = { head, size < 0 ? 0 : (size_t)size };
	return pd_bytes_starts(bytes, ELFMAG) || pd_input_over(path, bytes).is_archive;
}

struct pd_error *cli_output_open(struct cli *cli, struct cli_output *ret)
{
	*ret = (struct cli_output){ .sink = cli->out.sink, .cli = cli };
	const char *path = cli->output ? cli->output : "-";
	if (cli_shares_standard_output(cli, path))
		pd_warn(&cli->reporter,
			"what %s writes is mixed with a report on standard output; name a file with -o",
			cli->output_user);
	if (!strcmp(path, "-"))
		return NULL;
	if (is_binary(path))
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

bool cli_shares_standard_output(const struct cli *cli, const char *path)
{
	return cli->actions > 1 && cli_is_standard_output(path) &&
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
	PD_TRY(cli_require_inputs_unchanged());
	return output->cli->out_of_memory ? pd_no_memory() : NULL;
}

struct pd_error *cli_output_commit(struct cli_output *output)
{
	PD_TRY(cli_output_close(output));
	if (!is_file(output))
		return NULL;
	if (output->file.temporary && pd_sink_flush(output->cli->out.sink))
		return pd_error_create(PD_ERROR_SYSTEM,
				       "%s: not written, because the report could not be",
				       output->file.path);
	return pd_atomic_file_commit(&output->file);
}

void cli_output_deinit(struct cli_output *output)
{
	pd_atomic_file_deinit(&output->file);
	if (is_file(output))
		cli_temporary_forget();
}
