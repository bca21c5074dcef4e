/* --verify reports where the three sections contradict each other or the binary's code. */
#include "binary/counters.h"
#include "cli/cli.h"
#include "report/findings.h"
#include "verify/verify.h"

static struct pd_error *run_verify(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	struct pd_binary *binary = input->binary;
	/* An archive may hold objects from an assembler, and objects with only data. */
	if (input->is_member && !pd_binary_holder(binary, PD_PROBE_SECTION) &&
	    !pd_binary_has_counters(binary))
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no member has probes; compile with -g -fpseudo-probe-for-profiling",
			input->path);
	PD_SCOPED(pd_findings) findings = { 0 };
	PD_TRY(pd_verify(binary, &findings));
	const struct pd_descriptors *names = pd_binary_names(binary);
	cli_begin_report(cli, input);
	pd_render_findings(&cli->out, pd_binary_elf(binary), names, &findings);
	cli_raise(cli, pd_findings_count(&findings, true) ? CLI_NO : CLI_DONE);
	return NULL;
}

const struct cli_command cli_verify = { .run = run_verify };
