/* -l opens each input's DWARF, so that other commands show source positions. */
#include "cli/cli.h"
#include "probes/records/source.h"

static struct pd_error *attach(struct cli *cli, void *state, struct cli_input *input)
{
	struct pd_source *source = state;
	PD_TRY(pd_binary_dwarf(input->binary, &source->dwarf));
	if (!pd_dwarf_unit_count(source->dwarf) && !pd_dwarf_is_damaged(source->dwarf) &&
	    pd_binary_holder(input->binary, PD_PROBE_SECTION))
		pd_warn(&cli->reporter,
			"%s: no DWARF describes its code, so -l has no lines to show; build with -g, or give the debug file with --debug-file",
			pd_binary_elf(input->binary)->path);
	input->source = source;
	return NULL;
}

static void detach(void *state)
{
	struct pd_source *source = state;
	pd_source_deinit(source);
	*source = (struct pd_source){ 0 };
}

const struct cli_command cli_lines = {
	.state_size = sizeof(struct pd_source),
	.attach = attach,
	.detach = detach,
};
