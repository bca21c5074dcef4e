/* The actions that are a bare flag: --summary, --descriptors, --probes and --tree. */
#include "cli/commands.h"
#include "render/descriptors.h"
#include "render/listing.h"
#include "render/summary.h"
#include "render/tree.h"

static enum cli_role prepare_summary(struct cli *cli, void *is_given,
				     const struct argp_state *usage)
{
	if (*(bool *)is_given)
		cli_require_format(cli, "--summary", true, usage);
	return *(bool *)is_given ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_section_size size_of(struct pd_binary *binary, const char *name)
{
	const struct pd_elf *holder = pd_binary_holder(binary, name);
	struct pd_section_size size = { .is_present = holder };
	if (holder) {
		pd_elf_each(section, holder, name)
			size.bytes += section->size;
	}
	return size;
}

static struct pd_error *run_summary(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_binary *binary = input->binary;
	struct pd_summary summary = {
		.probe_size = size_of(binary, PD_PROBE_SECTION),
		.desc_size = size_of(binary, PD_DESC_SECTION),
		.stats_size = size_of(binary, PD_STATS_SECTION),
	};
	if (!summary.probe_size.is_present && !summary.desc_size.is_present &&
	    !summary.stats_size.is_present)
		return pd_binary_probes(binary, &summary.probes);
	if (summary.probe_size.is_present)
		cli_report(cli, pd_binary_probes(binary, &summary.probes));
	if (summary.desc_size.is_present)
		cli_report(cli, pd_binary_descriptors(binary, &summary.names));
	if (summary.stats_size.is_present)
		cli_report(cli, pd_binary_stats(binary, &summary.stats));
	cli_begin_report(cli, input);
	pd_render_summary(&cli->out, &summary);
	return NULL;
}

static enum cli_role prepare_descriptors(struct cli *cli, void *is_given,
					 const struct argp_state *usage)
{
	if (*(bool *)is_given)
		cli_require_format(cli, "--descriptors", true, usage);
	return *(bool *)is_given ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *run_descriptors(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	const struct pd_names *names;
	PD_TRY(pd_binary_descriptors(input->binary, &names));
	cli_begin_report(cli, input);
	pd_render_descriptors(&cli->out, names, input->filter);
	return NULL;
}

static enum cli_role prepare_probes(struct cli *cli, void *is_given, const struct argp_state *usage)
{
	(void)cli;
	(void)usage;
	return *(bool *)is_given ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *run_probes(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	cli_begin_report(cli, input);
	return pd_render_probes(&cli->out, &listing);
}

static enum cli_role prepare_tree(struct cli *cli, void *is_given, const struct argp_state *usage)
{
	if (*(bool *)is_given)
		cli_require_format(cli, "--tree", false, usage);
	return *(bool *)is_given ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *run_tree(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	cli_begin_report(cli, input);
	return pd_render_tree(&cli->out, &listing);
}

#define FLAG_COMMAND(name, help)                                                             \
	{                                                                                    \
		.options = (const struct argp_option[]){ { #name, CLI_FIRST_KEY, NULL, 0,    \
							   help, CLI_READING },              \
							 { 0 } },                            \
		.state_size = sizeof(bool), .parse = cli_parse_flag,                         \
		.prepare = prepare_##name, .run = run_##name,                                \
	}

const struct cli_command cli_summary = FLAG_COMMAND(summary, "Section sizes and counts");
const struct cli_command cli_descriptors =
	FLAG_COMMAND(descriptors, "Each function's GUID, checksum and name");
const struct cli_command cli_probes = FLAG_COMMAND(probes, "Every probe, by address");
const struct cli_command cli_tree = FLAG_COMMAND(tree, "Each function's inline tree");
