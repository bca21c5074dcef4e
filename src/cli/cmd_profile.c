/* --profile writes the samples as a sample profile for clang, or as folded stacks. */
#include <unistd.h>

#include "cli/output.h"
#include "cli/profile_file.h"
#include "pgo/generate/generate.h"
#include "pgo/profdata/write.h"
#include "pgo/profile/summary.h"

static uint32_t parse_depth(const struct cli_args *args, enum cli_option_id id)
{
	const uint64_t depth = cli_count(args, id, "frames", 1);
	return (uint32_t)PD_MIN(depth, INT32_MAX);
}

/* A threshold is a count, or a percentage of all samples, which is kept in parts per million. */
static struct pd_threshold parse_threshold(const char *option, const char *text)
{
	struct pd_threshold threshold = { 0 };
	threshold.is_given = pd_parse_decimal(pd_bytes_of(text), &threshold.count);
	if (threshold.is_given)
		return threshold;
	char *end;
	const double percent = strtod(text, &end);
	if (strcmp(end, "%") != 0 || !(percent > 0 && percent < 100))
		cli_bad_usage(
			"%s=%s: give a count, or a share of the samples below 100%%, such as 99.9%%",
			option, text);
	threshold.cutoff = PD_MIN((uint32_t)(percent * 1e4 + 0.5), PD_COLD_CUTOFF);
	return threshold;
}

/* The kind is optional, so with a space before it, it would be taken for a FILE. */
static void refuse_kind_as_file(const struct cli_args *args)
{
	pd_vec_each(path, &args->files) {
		for (const char *const *kind = cli_options[OPT_PROFILE].choices; *kind; kind++) {
			if (!strcmp(*path, *kind) && access(*path, F_OK))
				cli_bad_usage("%s is no file; write a kind as --profile=%s", *path,
					      *kind);
		}
	}
}

static struct pd_error *prepare(struct cli *cli, void *state)
{
	const struct cli_args *args = cli->args;
	struct pd_profgen_options *options = state;
	refuse_kind_as_file(args);
	cli_claim(&cli->output_user, "--profile");
	*options = pd_profgen_defaults();
	options->preinlines = cli_has(args, OPT_PREINLINED);
	cli->stack_use = options->preinlines || cli_has(args, OPT_CONTEXT) ? PD_REQUIRE_STACKS
			 : cli_has(args, OPT_FOLDED)			   ? PD_ALLOW_STACKS
									   : PD_IGNORE_STACKS;
	options->with_contexts = cli->stack_use != PD_IGNORE_STACKS;
	options->is_folded = cli_has(args, OPT_FOLDED);
	options->by_lines = cli_has(args, OPT_BY_LINES);
	options->trims_cold = cli_has(args, OPT_TRIM_COLD);
	options->sums_totals = cli_has(args, OPT_UPDATE_TOTALS);
	options->lists_symbols = cli_has(args, OPT_SYMBOL_LIST);
	if (cli_has(args, OPT_MERGE_COLD))
		options->merged_depth = parse_depth(args, OPT_MERGE_COLD);
	if (cli_has(args, OPT_CONTEXT_DEPTH))
		options->max_callers = parse_depth(args, OPT_CONTEXT_DEPTH);
	if (cli_has(args, OPT_HOT_THRESHOLD))
		options->hot = parse_threshold("--hot-threshold", args->values[OPT_HOT_THRESHOLD]);
	if (cli_has(args, OPT_COLD_THRESHOLD))
		options->cold =
			parse_threshold("--cold-threshold", args->values[OPT_COLD_THRESHOLD]);
	const char *limit = args->values[OPT_PREINLINE_LIMIT];
	if (limit && (!pd_parse_decimal(pd_bytes_of(limit), &options->inline_bytes) ||
		      options->inline_bytes > INT32_MAX))
		cli_bad_usage("--preinline-limit=%s: give a number of bytes", limit);
	return NULL;
}

static struct pd_error *write_profile(struct cli *cli, struct pd_profile *profile)
{
	if (!cli_has(cli->args, OPT_FOLDED))
		return cli_write_profile(cli, profile);
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	PD_TRY(pd_profile_write_folded(
		profile, cli_has(cli->args, OPT_DEMANGLE) || cli_has(cli->args, OPT_SHORT_NAMES),
		output.sink));
	return cli_output_commit(&output);
}

static struct pd_error *run(struct cli *cli, void *options, struct cli_input *input)
{
	if (!input->samples)
		return NULL;
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_TRY(pd_profile_generate(input->samples, options, &profile));
	return write_profile(cli, &profile);
}

static struct pd_error *finish(struct cli *cli, void *options)
{
	if (!cli->sampled)
		return NULL;
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_TRY(pd_profile_generate_all(cli->sampled, options, &profile));
	return write_profile(cli, &profile);
}

const struct cli_command cli_profile = {
	.state_size = sizeof(struct pd_profgen_options),
	.prepare = prepare,
	.run = run,
	.finish = finish,
};
