/* -l: source positions beside probes. */
#include "cli/cli.h"
#include "probes/source.h"

struct lines {
	bool is_wanted;
	struct pd_binary *binary;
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
	(void)cli;
	(void)usage;
	const struct lines *lines = state;
	return lines->is_wanted ? CLI_MODIFIER : CLI_UNUSED;
}

static void locate(void *context, const struct pd_probe_set *set, const struct pd_probe *probe,
		   struct pd_frame *ret)
{
	struct lines *lines = context;
	struct pd_source *source = &lines->source;
	/* Whoever has a probe has loaded them. */
	if (!source->probes)
		pd_error_destroy(pd_binary_probes(lines->binary, &source->probes));

	const struct pd_node *node = &set->nodes.items[probe->node];
	const uint64_t home = pd_source_home(source, set, probe);
	if (home == probe->address)
		ret[node->depth] = pd_source_at(source->dwarf, probe->address);
	for (; node->depth; node = &set->nodes.items[node->parent]) {
		const struct pd_frame *call = pd_source_call(source, home, set, node);
		if (call)
			ret[node->depth - 1] = *call;
	}
}

static struct pd_error *attach(struct cli *cli, void *state, struct cli_input *input)
{
	struct lines *lines = state;
	lines->binary = input->binary;
	PD_TRY(pd_binary_dwarf(input->binary, &lines->source.dwarf));
	if (!pd_dwarf_unit_count(lines->source.dwarf) &&
	    !pd_dwarf_is_damaged(lines->source.dwarf) &&
	    pd_binary_holder(input->binary, PD_PROBE_SECTION))
		pd_warn(&cli->reporter,
			"%s: no DWARF describes its code, so -l has no lines to show; build with -g, or give the debug file with --debug-file",
			pd_binary_elf(input->binary)->path);
	input->locator = (struct pd_locator){ locate, lines };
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
