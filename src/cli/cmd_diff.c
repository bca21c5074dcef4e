/* --diff. */
#include "cli/cli.h"
#include "lookup/filter.h"
#include "report/diff.h"

enum {
	KEY_DIFF = CLI_FIRST_KEY
};

static const struct argp_option options[] = {
	{ "diff", KEY_DIFF, "OLD", 0,
	  "Compare with an older build; exit 1 if functions or checksums differ", CLI_CHECKING },
	{ 0 },
};

struct comparison {
	const char *old_path;
	struct pd_build old;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct comparison *comparison = usage->input;
	if (key != KEY_DIFF)
		return ARGP_ERR_UNKNOWN;
	if (comparison->old_path)
		argp_error(usage, "--diff is given twice; write --diff=OLD NEW");
	comparison->old_path = argument;
	return 0;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	(void)cli;
	(void)usage;
	const struct comparison *comparison = state;
	return comparison->old_path ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	struct comparison *comparison = state;
	struct pd_binary_options options_for_old = cli->binary_options;
	options_for_old.debug_file = NULL; /* it is the new build's */
	return pd_binary_open(comparison->old_path, &options_for_old, &comparison->old.binary);
}

/* A pattern also stands for the functions that only the old build has. */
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
	struct pd_build *old = &((struct comparison *)state)->old;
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
	struct pd_build *old = &((struct comparison *)state)->old;
	pd_build_deinit(old);
	if (old->binary)
		pd_binary_destroy(old->binary);
}

const struct cli_command cli_diff = {
	.options = options,
	.state_size = sizeof(struct comparison),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.release = release,
};
