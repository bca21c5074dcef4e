/* The actions that are a bare flag: --summary, --descriptors, --probes and --tree. */
#include "cli/commands.h"
#include "render/descriptors.h"
#include "render/listing.h"
#include "render/summary.h"
#include "render/tree.h"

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

static struct pd_error *run_descriptors(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_descriptors(input->binary, &names));
	cli_begin_report(cli, input);
	pd_render_descriptors(&cli->out, names, input->filter);
	return NULL;
}

static struct pd_error *run_probes(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	cli_begin_report(cli, input);
	return pd_render_probes(&cli->out, &listing);
}

static struct pd_error *run_tree(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	cli_begin_report(cli, input);
	return pd_render_tree(&cli->out, &listing);
}

const struct cli_command cli_summary =
	CLI_FLAG_COMMAND(summary, CLI_READING, "Section sizes and counts");
const struct cli_command cli_descriptors =
	CLI_FLAG_COMMAND(descriptors, CLI_READING, "Each function's GUID, checksum and name");
const struct cli_command cli_probes =
	CLI_FLAG_COMMAND(probes, CLI_READING, "Every probe, by address");
const struct cli_command cli_tree =
	CLI_FLAG_COMMAND(tree, CLI_READING, "Each function's inline tree");
