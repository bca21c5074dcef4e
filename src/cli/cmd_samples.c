/* --samples, which other commands report on. */
#include <errno.h>

#include "cli/sample_account.h"
#include "pgo/estimate/estimate.h"
#include "pgo/samples/coverage.h"
#include "pgo/samples/read.h"

enum {
	KEY_SAMPLES = CLI_FIRST_KEY,
	KEY_MAPPED_AS,
	KEY_EVENT,
	KEY_PID
};

static const struct argp_option options[] = {
	{ "samples", KEY_SAMPLES, "FILE", 0,
	  "Count the samples of perf.data, or of perf script's text, on the probes; may be repeated",
	  CLI_PROFILES },
	{ "mapped-as", KEY_MAPPED_AS, "NAME", 0,
	  "The name that FILE ran under, for recordings without build IDs", CLI_PROFILES },
	{ "event", KEY_EVENT, "NAME", 0, "Count only the samples of this event", CLI_PROFILES },
	{ "pid", KEY_PID, "LIST", 0, "Count only the samples of these processes", CLI_PROFILES },
	{ 0 },
};

struct sampling {
	PD_VEC(const char *) paths;
	struct pd_sample_options choice;
	struct pd_u64map pids;
	struct pd_samples *samples;
	struct pd_coverage coverage;
};

static void add_pids(struct sampling *state, const char *list, const struct argp_state *usage)
{
	for (struct pd_bytes items = pd_bytes_of(list), item; items.size;) {
		pd_bytes_cut(items, ",", &item, &items);
		for (struct pd_bytes word; (word = pd_bytes_word(&item)).size;) {
			uint64_t pid;
			if (!pd_parse_decimal(word, &pid) || pid > INT32_MAX)
				argp_error(usage,
					   "--pid takes numbers, as in --pid=12,34, not '%.*s'",
					   PD_BYTES_ARG(word));
			if (pd_u64map_number(&state->pids, pid) == PD_NONE)
				argp_failure(usage, CLI_TROUBLE, ENOMEM, "--pid");
		}
	}
	if (!state->pids.count)
		argp_error(usage, "--pid names no process; write it as --pid=12,34");
	state->choice.pids = &state->pids;
}

static const char *name_in(const char *option, const char *argument, const struct argp_state *usage)
{
	if (!*argument)
		argp_error(usage, "%s needs a name", option);
	return argument;
}

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct sampling *state = usage->input;
	switch (key) {
	case KEY_SAMPLES:
		return pd_vec_push(&state->paths, (const char *)argument) ? 0 : ENOMEM;
	case KEY_MAPPED_AS:
		state->choice.mapped_as = name_in("--mapped-as", argument, usage);
		return 0;
	case KEY_EVENT:
		state->choice.event = name_in("--event", argument, usage);
		return 0;
	case KEY_PID:
		add_pids(state, argument, usage);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	const struct sampling *state = opaque;
	if (!state->paths.count)
		return CLI_UNUSED;
	if (cli->files.count > 1)
		argp_error(usage,
			   "--samples takes the one FILE that ran; write a kind as --profile=KIND");
	pd_vec_each(path, &state->paths) {
		if (!strcmp(*path, "-"))
			cli_claim(&cli->stdin_user, "--samples", usage);
	}
	return CLI_MODIFIER;
}

static struct pd_error *attach(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct sampling *state = opaque;
	if (pd_binary_holder(input->binary, PD_PROBE_SECTION)) {
		const struct pd_probes *probes;
		PD_TRY(pd_binary_probes(input->binary, &probes));
		PD_TRY(pd_require_live_records_placed(input->binary));
	}
	state->choice.stacks = cli->stack_use;
	PD_TRY(pd_samples_read(input->binary, state->paths.items, state->paths.count,
			       &state->choice, &state->samples));
	PD_TRY(pd_estimate_counts(input->binary, state->samples,
				  cli->stack_use != PD_IGNORE_STACKS));
	PD_TRY(cli_give_account(cli, input->binary, state->paths.items, state->paths.count,
				state->samples));
	PD_TRY(pd_coverage_of(state->samples, &state->coverage));
	input->samples = state->samples;
	input->coverage = &state->coverage;
	return NULL;
}

static void detach(void *opaque)
{
	struct sampling *state = opaque;
	pd_samples_destroy(PD_TAKE(state->samples));
	pd_coverage_deinit(&state->coverage);
}

static void release(void *opaque)
{
	struct sampling *state = opaque;
	pd_vec_free(&state->paths);
	pd_u64map_deinit(&state->pids);
}

const struct cli_command cli_samples = {
	.options = options,
	.state_size = sizeof(struct sampling),
	.parse = parse,
	.prepare = prepare,
	.attach = attach,
	.detach = detach,
	.release = release,
};
