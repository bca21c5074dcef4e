/* --samples reads perf's recordings and counts their samples on FILE, for other commands to use. */
#include "cli/sample_summary.h"
#include "pgo/estimate/estimate.h"
#include "pgo/samples/coverage.h"
#include "pgo/samples/read.h"

struct recordings {
	PD_VEC(const char *) paths;
	struct pd_sample_options options;
	struct pd_u64map pids;
	struct pd_samples *samples;
	struct pd_coverage coverage;
};

static struct pd_error *add_pids(struct recordings *state, const char *list)
{
	for (struct pd_bytes items = pd_bytes_of(list), item; items.size;) {
		pd_bytes_cut(items, ",", &item, &items);
		for (struct pd_bytes word; (word = pd_bytes_word(&item)).size;) {
			uint64_t pid;
			if (!pd_parse_decimal(word, &pid) || pid > INT32_MAX)
				cli_bad_usage("--pid takes numbers, as in --pid=12,34, not '%.*s'",
					      PD_BYTES_ARG(word));
			if (pd_u64map_number(&state->pids, pid) == PD_NONE)
				return pd_no_memory();
		}
	}
	if (!state->pids.count)
		cli_bad_usage("--pid names no process; write it as --pid=12,34");
	state->options.pids = &state->pids;
	return NULL;
}

static const char *name_in(const struct cli_args *args, enum cli_option_id id)
{
	if (args->values[id] && !*args->values[id])
		cli_bad_usage("--%s needs a name", cli_options[id].name);
	return args->values[id];
}

static struct pd_error *prepare(struct cli *cli, void *opaque)
{
	struct recordings *state = opaque;
	state->options.mapped_as = name_in(cli->args, OPT_MAPPED_AS);
	state->options.event = name_in(cli->args, OPT_EVENT);
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_PID)
			PD_TRY(add_pids(state, arg->value));
		if (arg->id != OPT_SAMPLES)
			continue;
		if (!strcmp(arg->value, "-"))
			cli_claim(&cli->stdin_user, "--samples");
		if (!pd_vec_push(&state->paths, arg->value))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *attach(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct recordings *state = opaque;
	if (pd_binary_holder(input->binary, PD_PROBE_SECTION)) {
		const struct pd_probes *probes;
		PD_TRY(pd_binary_probes(input->binary, &probes));
		PD_TRY(pd_require_live_records_placed(input->binary));
	}
	state->options.stacks = cli->stack_use;
	PD_TRY(pd_samples_read(input->binary, state->paths.items, state->paths.count,
			       &state->options, &state->samples));
	PD_TRY(pd_estimate_counts(input->binary, state->samples,
				  cli->stack_use != PD_IGNORE_STACKS));
	PD_TRY(cli_summarize_samples(cli, input->binary, state->paths.items, state->paths.count,
				     state->samples));
	PD_TRY(pd_coverage_of(state->samples, &state->coverage));
	input->samples = state->samples;
	input->coverage = &state->coverage;
	return NULL;
}

static void detach(void *opaque)
{
	struct recordings *state = opaque;
	pd_samples_destroy(PD_TAKE(state->samples));
	pd_coverage_deinit(&state->coverage);
}

static void release(void *opaque)
{
	struct recordings *state = opaque;
	pd_vec_free(&state->paths);
	pd_u64map_deinit(&state->pids);
}

const struct cli_command cli_samples = {
	.state_size = sizeof(struct recordings),
	.prepare = prepare,
	.attach = attach,
	.detach = detach,
	.release = release,
};
