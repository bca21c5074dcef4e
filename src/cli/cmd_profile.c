/* --profile, and the options that shape what it writes. */
#include "cli/output.h"
#include "cli/profile_file.h"
#include "pgo/generate/generate.h"
#include "pgo/profdata/write.h"
#include "pgo/profile/summary.h"

enum {
	KEY_PROFILE = CLI_FIRST_KEY,
	KEY_BY_LINES,
	KEY_TRIM_COLD,
	KEY_MERGE_COLD,
	KEY_HOT_THRESHOLD,
	KEY_COLD_THRESHOLD,
	KEY_PREINLINE_LIMIT,
	KEY_CONTEXT_DEPTH,
	KEY_UPDATE_TOTALS,
	KEY_SYMBOL_LIST,
};

static const struct argp_option options[] = {
	{ "profile", KEY_PROFILE, "KIND", OPTION_ARG_OPTIONAL,
	  "Write the samples as a profile: flat (default), preinlined, context or folded",
	  CLI_PROFILES },
	{ "by-lines", KEY_BY_LINES, NULL, 0, "Count source lines, though FILE has probes",
	  CLI_PROFILE_OPTIONS },
	{ "trim-cold", KEY_TRIM_COLD, NULL, 0, "Leave cold functions and contexts out",
	  CLI_PROFILE_OPTIONS },
	{ "merge-cold", KEY_MERGE_COLD, "N", OPTION_ARG_OPTIONAL,
	  "Cut cold contexts to N frames (default 1)", CLI_PROFILE_OPTIONS },
	{ "hot-threshold", KEY_HOT_THRESHOLD, "N[%]", 0, "A count, or a share (default 99%)",
	  CLI_PROFILE_OPTIONS },
	{ "cold-threshold", KEY_COLD_THRESHOLD, "N[%]", 0, "The same (default 99.9999%)",
	  CLI_PROFILE_OPTIONS },
	{ "preinline-limit", KEY_PREINLINE_LIMIT, "BYTES", 0, "Size of a hot callee (default 1500)",
	  CLI_PROFILE_OPTIONS },
	{ "context-depth", KEY_CONTEXT_DEPTH, "N", 0, "Keep the N nearest callers",
	  CLI_PROFILE_OPTIONS },
	{ "update-totals", KEY_UPDATE_TOTALS, NULL, 0, "Make each total the sum of its lines",
	  CLI_PROFILE_OPTIONS },
	{ "symbol-list", KEY_SYMBOL_LIST, NULL, 0, "List all functions, to tell cold from new",
	  CLI_PROFILE_OPTIONS },
	{ 0 },
};

enum kind {
	FLAT,
	PREINLINED,
	CONTEXT,
	FOLDED
};

static const char *const kind_names[] = { "flat", "preinlined", "context", "folded", NULL };

struct profiling {
	bool is_given;
	enum kind kind;
	struct pd_profgen_options options;
};

static uint32_t parse_depth(const char *option, const char *text, const struct argp_state *usage)
{
	uint64_t depth = 0;
	if (!pd_parse_decimal(pd_bytes_of(text), &depth) || !depth)
		argp_error(usage, "%s=%s: give a number of frames, 1 or more", option, text);
	return (uint32_t)PD_MIN(depth, INT32_MAX);
}

static struct pd_threshold parse_threshold(const char *option, const char *text,
					   const struct argp_state *usage)
{
	struct pd_threshold threshold = { 0 };
	threshold.is_given = pd_parse_decimal(pd_bytes_of(text), &threshold.count);
	if (threshold.is_given)
		return threshold;
	char *end;
	const double percent = strtod(text, &end);
	if (strcmp(end, "%") != 0 || !(percent > 0 && percent < 100))
		argp_error(
			usage,
			"%s=%s: give a count, or a share of the samples below 100%%, such as 99.9%%",
			option, text);
	threshold.cutoff = PD_MIN((uint32_t)(percent * 1e4 + 0.5), PD_COLD_CUTOFF);
	return threshold;
}

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct profiling *state = usage->input;
	struct pd_profgen_options *own = &state->options;
	switch (key) {
	case ARGP_KEY_INIT:
		*own = pd_profgen_defaults();
		return 0;
	case KEY_PROFILE:
		state->is_given = true;
		state->kind =
			argument ? cli_choose("--profile", argument, kind_names, usage) : FLAT;
		return 0;
	case KEY_BY_LINES:
		own->by_lines = true;
		return 0;
	case KEY_TRIM_COLD:
		own->trims_cold = true;
		return 0;
	case KEY_MERGE_COLD:
		own->merged_depth = argument ? parse_depth("--merge-cold", argument, usage) : 1;
		return 0;
	case KEY_HOT_THRESHOLD:
		own->hot = parse_threshold("--hot-threshold", argument, usage);
		return 0;
	case KEY_COLD_THRESHOLD:
		own->cold = parse_threshold("--cold-threshold", argument, usage);
		return 0;
	case KEY_PREINLINE_LIMIT:
		if (!pd_parse_decimal(pd_bytes_of(argument), &own->inline_bytes) ||
		    own->inline_bytes > INT32_MAX)
			argp_error(usage, "--preinline-limit=%s: give a number of bytes", argument);
		return 0;
	case KEY_CONTEXT_DEPTH:
		own->max_callers = parse_depth("--context-depth", argument, usage);
		return 0;
	case KEY_UPDATE_TOTALS:
		own->sums_totals = true;
		return 0;
	case KEY_SYMBOL_LIST:
		own->lists_symbols = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	struct profiling *state = opaque;
	if (!state->is_given)
		return CLI_UNUSED;
	cli_claim(&cli->output_user, "--profile", usage);
	state->options.with_contexts = state->kind != FLAT;
	state->options.preinlines = state->kind == PREINLINED;
	cli->stack_use = state->kind == FLAT	 ? PD_IGNORE_STACKS
			 : state->kind == FOLDED ? PD_ALLOW_STACKS
						 : PD_REQUIRE_STACKS;
	return CLI_ACTION;
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	const struct profiling *state = opaque;
	PD_SCOPED(pd_profile) profile = { 0 };
	PD_TRY(pd_profile_generate(input->binary, input->samples, &state->options, &profile));
	if (state->kind != FOLDED)
		return cli_write_profile(cli, &profile);
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	PD_TRY(pd_profile_write_folded(&profile, cli->out.demangle, output.sink));
	return cli_output_commit(&output);
}

const struct cli_command cli_profile = {
	.options = options,
	.state_size = sizeof(struct profiling),
	.parse = parse,
	.prepare = prepare,
	.run = run,
};
