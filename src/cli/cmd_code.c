/*
 * Probes beside machine code: --disassemble decodes the code itself, and --annotate inserts the
 * probes into objdump's listing.
 */
#include "cli/cli.h"
#include "object/isa/arch.h"
#include "report/listing/annotation.h"
#include "report/listing/disassembly.h"

/* Without probes, the counts of --samples go with the source lines. */
static struct pd_error *disassemble_by_lines(struct cli *cli, struct cli_input *input)
{
	struct pd_probes no_probes = { .elf = pd_binary_elf(input->binary) };
	PD_SCOPED(pd_source) source = { .probes = &no_probes };
	PD_TRY(pd_binary_symbols(input->binary, &no_probes.symbols));
	PD_TRY(pd_binary_dwarf(input->binary, &source.dwarf));
	const struct pd_listing listing = { .probes = &no_probes,
					    .names = pd_binary_names(input->binary),
					    .filter = input->filter,
					    .source = &source,
					    .coverage = input->coverage,
					    .jobs = 1 };
	cli_begin_report(cli, input);
	PD_TRY(pd_render_disassembly(&cli->out, &listing, pd_binary_elf(input->binary)));
	return pd_dwarf_failure(source.dwarf);
}

static struct pd_error *run_disassemble(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_elf *elf = pd_binary_elf(input->binary);
	struct pd_arch arch;
	if (!pd_arch_init(&arch, elf->header.e_machine) || !pd_arch_is_x86(&arch))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: --disassemble knows only x86; for any target, use llvm-objdump -d FILE | probedump --annotate FILE",
			elf->path);
	if (input->coverage && !pd_binary_holder(input->binary, PD_PROBE_SECTION))
		return disassemble_by_lines(cli, input);
	struct pd_listing listing;
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	PD_TRY(cli_listing(cli, input, &tables, &listing));
	PD_TRY(pd_probe_tables_load_all(&tables));
	cli_begin_report(cli, input);
	return pd_render_disassembly(&cli->out, &listing, elf);
}

static struct pd_error *prepare_annotate(struct cli *cli, void *state)
{
	(void)state;
	cli_claim(&cli->stdin_user, "--annotate");
	return NULL;
}

static struct pd_error *run_annotate(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	if (input->is_member)
		return cli_refuse_archive(cli, input, "annotated");
	struct pd_listing listing;
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	PD_TRY(cli_listing(cli, input, &tables, &listing));
	PD_TRY(pd_probe_tables_load_all(&tables));
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open("-", &lines));
	cli_begin_report(cli, input);
	return pd_render_annotation(&cli->out, &listing, &lines);
}

const struct cli_command cli_disassemble = { .run = run_disassemble };

const struct cli_command cli_annotate = { .prepare = prepare_annotate, .run = run_annotate };
