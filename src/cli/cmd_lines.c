/* -l: source positions beside probes. */
#include "cli/cli.h"
#include "probes/records/source.h"

struct lines {
	bool is_wanted;
	struct pd_source source;
};

static const struct argp_option options[] = {
	{ "line-numbers", 'l', NULL, 0,
	  "Show the file, line and column of probes and inlined calls", CLI_READING_OPTIONS },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	struct lines *lines = state->input;
	if (key != 'l')
		return ARGP_ERR_UNKNOWN;
	lines->is_wanted = true;
	return 0;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	(void)usage;
	const struct lines *lines = state;
	cli->needs_whole_profile |= lines->is_wanted;
	return lines->is_wanted ? CLI_MODIFIER : CLI_UNUSED;
}

static struct pd_error *attach(struct cli *cli, void *state, struct cli_input *input)
{
	struct lines *lines = state;
	PD_TRY(pd_binary_dwarf(input->binary, &lines->source.dwarf));
	if (!pd_dwarf_unit_count(lines->source.dwarf) &&
	    !pd_dwarf_is_damaged(lines->source.dwarf) &&
	    pd_binary_holder(input->binary, PD_PROBE_SECTION))
		pd_warn(&cli->reporter,
			"%s: no DWARF describes its code, so -l has no lines to show; build with -g, or give the debug file with --debug-file",
			pd_binary_elf(input->binary)->path);
	input->source = &lines->source;
	return NULL;
}

static void detach(void *state)
{
	struct lines *lines = state;
	pd_source_deinit(&lines->source);
	lines->source = (struct pd_source){ 0 };
}

const struct cli_command cli_lines = {
	.options = options,
	.state_size = sizeof(struct lines),
	.parse = parse,
	.prepare = prepare,
	.attach = attach,
	.detach = detach,
};
