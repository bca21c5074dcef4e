/*
 * -l opens each input's DWARF, so that other commands show source positions. Text output shows them
 * even without -l, and then a file without DWARF is no error.
 */
#include "cli/cli.h"
#include "probes/records/source.h"

struct lines {
	struct cli *cli;
	struct pd_source source;
};

static struct pd_error *attach(struct cli *cli, void *state, struct cli_input *input)
{
	struct lines *lines = state;
	struct pd_source *source = &lines->source;
	lines->cli = cli;
	/* Lines that nobody asked for are not worth a download from a debuginfod server. */
	if (!cli_has(cli->args, OPT_LINE_NUMBERS) && !pd_binary_debug_file(input->binary) &&
	    !pd_elf_find(pd_binary_elf(input->binary), ".debug_info", NULL))
		return NULL;
	PD_TRY(pd_binary_dwarf(input->binary, &source->dwarf));
	if (!pd_dwarf_unit_count(source->dwarf) && !cli_has(cli->args, OPT_LINE_NUMBERS))
		return NULL;
	if (!pd_dwarf_unit_count(source->dwarf) && !pd_dwarf_is_damaged(source->dwarf) &&
	    pd_binary_holder(input->binary, PD_PROBE_SECTION))
		pd_warn(&cli->reporter,
			"%s: no DWARF describes its code, so -l has no lines to show; build with -g, or give the debug file with --debug-file",
			pd_binary_elf(input->binary)->path);
	input->source = source;
	return NULL;
}

/* DWARF is read as the reports need it, so only now is it known whether they met damage. */
static void detach(void *state)
{
	struct lines *lines = state;
	if (lines->source.dwarf && pd_dwarf_is_damaged(lines->source.dwarf) &&
	    cli_has(lines->cli->args, OPT_LINE_NUMBERS))
		cli_report(lines->cli, pd_dwarf_require_whole(lines->source.dwarf));
	pd_source_deinit(&lines->source);
	*lines = (struct lines){ 0 };
}

const struct cli_command cli_lines = {
	.state_size = sizeof(struct lines),
	.attach = attach,
	.detach = detach,
};
