/* The plain reports on a file: --summary, --descriptors, --probes and --tree. */
#include "cli/cli.h"
#include "report/descriptors.h"
#include "report/listing/listing.h"
#include "report/listing/tree.h"
#include "report/summary.h"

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

static void count_by_index(struct pd_binary *binary, const struct pd_index *index,
			   struct pd_summary *summary)
{
	summary->has_probes = true;
	summary->totals = pd_index_totals(index);
	summary->records = pd_index_size(index, PD_RECORD_OFFSETS);
	summary->has_descriptors = summary->desc_size.is_present;
	summary->descriptors = pd_index_size(index, PD_DESCRIPTOR_OFFSETS);
	pd_binary_warn_of_placement(binary, &summary->totals);
}

static void count_by_reading(struct cli *cli, struct pd_binary *binary, struct pd_summary *summary)
{
	const struct pd_probes *probes = NULL;
	const struct pd_descriptors *names = NULL;
	if (summary->probe_size.is_present)
		cli_report(cli, pd_binary_probes(binary, &probes));
	if (summary->desc_size.is_present)
		cli_report(cli, pd_binary_descriptors(binary, &names));
	summary->has_probes = probes;
	summary->has_descriptors = names;
	if (probes) {
		summary->totals = probes->totals;
		summary->records = probes->records.count;
	}
	summary->descriptors = names ? names->list.count : 0;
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
	/* With none of the three sections, loading the probes gives the error that explains why. */
	const struct pd_probes *probes = NULL;
	if (!summary.probe_size.is_present && !summary.desc_size.is_present &&
	    !summary.stats_size.is_present)
		return pd_binary_probes(binary, &probes);
	struct pd_index *index;
	PD_TRY(pd_binary_index(binary, &index));
	if (index)
		count_by_index(binary, index, &summary);
	else
		count_by_reading(cli, binary, &summary);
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
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	PD_TRY(cli_listing(cli, input, &tables, &listing));
	PD_TRY(pd_probe_tables_load_matching(&tables, input->filter));
	cli_begin_report(cli, input);
	return pd_render_probes(&cli->out, &listing);
}

static struct pd_error *run_tree(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_listing listing;
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	PD_TRY(cli_listing(cli, input, &tables, &listing));
	PD_TRY(pd_probe_tables_load_matching(&tables, input->filter));
	cli_begin_report(cli, input);
	return pd_render_tree(&cli->out, &listing);
}

const struct cli_command cli_summary = { .run = run_summary };
const struct cli_command cli_descriptors = { .run = run_descriptors };
const struct cli_command cli_probes = { .run = run_probes };
const struct cli_command cli_tree = { .run = run_tree };
