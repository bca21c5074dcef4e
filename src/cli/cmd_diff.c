/* --diff=OLD compares the functions and checksums of each FILE with those of an older build. */
#include "cli/cli.h"
#include "lookup/filter.h"
#include "report/diff.h"

static struct pd_error *start(struct cli *cli, void *state)
{
	struct pd_build *old = state;
	struct pd_binary_options options_for_old = cli->binary_options;
	options_for_old.debug_file = NULL; /* --debug-file is for the new build */
	return pd_binary_open(cli->args->values[OPT_DIFF], &options_for_old, &old->binary);
}

/* --function selects from both builds, so that a function that only the old one has is reported. */
static struct pd_error *filter_both(const struct cli *cli, struct pd_binary *const binaries[2],
				    struct pd_filter *filter)
{
	pd_vec_each(pattern, &cli->functions) {
		for (size_t i = 0; i < 2; i++) {
			PD_AUTO(pd_error) *error = pd_filter_add(filter, binaries[i], *pattern);
			if (error && pd_error_kind(error) != PD_ERROR_ABSENT)
				return PD_TAKE(error);
		}
	}
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct pd_build *old = state;
	PD_SCOPED(pd_build) new = { .binary = input->binary };
	PD_SCOPED(pd_filter) filter = { 0 };
	PD_TRY(filter_both(cli, (struct pd_binary *[]){ old->binary, new.binary }, &filter));
	PD_SCOPED(pd_diff) diff = { 0 };
	PD_TRY(pd_diff_builds(old, &new, cli->functions.count ? &filter : NULL, &diff));
	if (diff.numbering_differs)
		pd_warn(&cli->reporter,
			"%s: its compiler and that of %s number probes differently (clang 19 changed it), so checksums differ even where the source is the same; make a new profile after such an upgrade",
			pd_binary_elf(new.binary)->path, pd_binary_elf(old->binary)->path);
	cli_begin_report(cli, input);
	pd_render_diff(&cli->out, &diff);
	if (pd_diff_differs(&diff))
		cli_raise(cli, CLI_NO);
	return NULL;
}

static void release(void *state)
{
	struct pd_build *old = state;
	pd_build_deinit(old);
	if (old->binary)
		pd_binary_destroy(old->binary);
}

const struct cli_command cli_diff = {
	.state_size = sizeof(struct pd_build),
	.start = start,
	.run = run,
	.release = release,
};
