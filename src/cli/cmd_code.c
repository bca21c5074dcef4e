/* --disassemble and --annotate. */
#include "arch/arch.h"
#include "cli/cli.h"
#include "render/annotation.h"
#include "render/disassembly.h"

static enum cli_role role_of(const struct cli *cli, const bool *is_given, const char *option,
			     const struct argp_state *usage)
{
	if (*is_given && cli->out.format == PD_TSV)
		argp_error(usage, "%s has no tsv format; choose text, json or llvm", option);
	return *is_given ? CLI_ACTION : CLI_UNUSED;
}

static enum cli_role prepare_disassemble(struct cli *cli, void *is_given,
					 const struct argp_state *usage)
{
	return role_of(cli, is_given, "--disassemble", usage);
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
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	cli_begin_report(cli, input);
	return pd_render_disassembly(&cli->out, &listing, elf);
}

static enum cli_role prepare_annotate(struct cli *cli, void *is_given,
				      const struct argp_state *usage)
{
	if (*(bool *)is_given && cli->files.count > 1)
		argp_error(usage,
			   "--annotate takes the one FILE that standard input is a listing of");
	if (*(bool *)is_given)
		cli_claim(&cli->stdin_user, "--annotate", usage);
	return role_of(cli, is_given, "--annotate", usage);
}

static struct pd_error *run_annotate(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	if (input->is_member)
		return cli_refuse_archive(cli, input, "annotated");
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open("-", &lines));
	cli_begin_report(cli, input);
	return pd_render_annotation(&cli->out, &listing, &lines);
}

const struct cli_command cli_disassemble =
	CLI_FLAG_COMMAND(disassemble, CLI_READING, "x86 code with its probes");
const struct cli_command cli_annotate =
	CLI_FLAG_COMMAND(annotate, CLI_READING, "Insert the probes into objdump -d on stdin");
