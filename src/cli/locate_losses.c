#include "cli/locate_losses.h"

#include "object/elf/input.h"

static struct pd_error *add_file(const struct cli *cli, const struct cli_file *file,
				 struct pd_losses *losses)
{
	PD_SCOPED(pd_input) input = { 0 };
	PD_TRY(pd_input_open(file->path, &input));
	input.skips_other_files = file->is_found;
	for (;;) {
		struct pd_elf *elf;
		PD_TRY(pd_input_next(&input, &elf));
		if (!elf)
			return NULL;
		PD_AUTO(pd_binary) *binary = NULL;
		PD_TRY(pd_binary_create(elf, &cli->binary_options, &binary));
		PD_TRY(pd_losses_add(losses, binary));
	}
}

struct pd_error *cli_locate_losses(const struct cli *cli, const struct cli_input *input,
				   const struct pd_staleness *staleness,
				   const struct pd_filter *filter, struct pd_losses *ret)
{
	PD_TRY(pd_losses_start(ret, staleness, filter));
	if (input)
		PD_TRY(pd_losses_add(ret, input->binary));
	const bool reopens = !input && staleness->lost_functions.count;
	pd_vec_each(file, &cli->files) {
		if (reopens && !file->is_passed_over &&
		    (cli_has(cli->args, OPT_TOTAL) || file->path == cli->out.file))
			PD_TRY(add_file(cli, file, ret));
	}
	return pd_losses_finish(ret);
}
