/*
 * --samples reads perf's recordings and counts their samples, for other commands to use: on the one
 * FILE, on several, or on the binaries that it finds. With no action, it lists those binaries.
 */
#include <stdio.h>

#include "base/input_file.h"
#include "cli/sample_summary.h"
#include "pgo/estimate/estimate.h"
#include "pgo/samples/coverage.h"
#include "pgo/samples/read.h"
#include "report/recorded_files.h"

struct recordings {
	PD_VEC(const char *) paths;
	/* Words that stand for the recordings in messages, if there is more than one. */
	char several[48];
	struct pd_sample_options options;
	struct pd_u64map pids, inodes;
	struct pd_binaries binaries;
	bool is_attached; /* `binaries` borrows the current input */
	struct pd_coverage coverage;

	/* Collects the reader's remarks on the recordings, which are printed after the summary. */
	struct pd_reporter remarker;
	struct pd_sink remarks; /* each ends in a NUL */
};

static struct pd_error *add_numbers(const struct cli_arg *arg, uint64_t largest,
				    struct pd_u64map *numbers)
{
	const char *option = cli_options[arg->id].name;
	for (struct pd_bytes items = pd_bytes_of(arg->value), item; items.size;) {
		pd_bytes_cut(items, ",", &item, &items);
		for (struct pd_bytes word; (word = pd_bytes_word(&item)).size;) {
			uint64_t number;
			if (!pd_parse_decimal(word, &number) || number > largest)
				cli_bad_usage("--%s takes numbers, as in --%s=12,34, not '%.*s'",
					      option, option, PD_BYTES_ARG(word));
			if (pd_u64map_number(numbers, number) == PD_NONE)
				return pd_no_memory();
		}
	}
	if (!numbers->count)
		cli_bad_usage("--%s names no %s; write it as --%s=12,34", option,
			      arg->id == OPT_PID ? "process" : "file", option);
	return NULL;
}

static void keep_remark(void *remarks, const char *message)
{
	pd_put_data(remarks, message, strlen(message) + 1);
}

static const char *name_in(const struct cli_args *args, enum cli_option_id id)
{
	if (args->values[id] && !*args->values[id])
		cli_bad_usage("--%s needs a name", cli_options[id].name);
	return args->values[id];
}

static bool has_one_file(const struct cli *cli)
{
	return cli->files.count == 1 && !cli_files_are_many(&cli->files);
}

/* Only a profile and --hot can be of several binaries, or of those that are found. */
static void check_file_count(const struct cli *cli)
{
	if (has_one_file(cli))
		return;
	for (enum cli_option_id id = 0; id < CLI_OPTION_COUNT; id++) {
		const bool needs_one =
			id == OPT_MAPPED_AS || (cli_options[id].takes & CLI_BIT(OPT_SAMPLES) &&
						id != OPT_PROFILE && id != OPT_HOT);
		if (needs_one && cli_has(cli->args, id))
			cli_bad_usage("%s; with --samples, --%s takes one FILE: the one that ran",
				      cli->args->files.count ? "too many files" : "no FILE",
				      cli_options[id].name);
	}
}

/* Whether `path` is another name of a recording that has been given already. */
static bool is_repeat(const struct recordings *state, const char *path)
{
	struct stat status, earlier;
	if (!strcmp(path, "-") || stat(path, &status))
		return false;
	pd_vec_each(other, &state->paths) {
		if (strcmp(*other, "-") != 0 && !stat(*other, &earlier) &&
		    pd_is_same_file(&status, &earlier))
			return true;
	}
	return false;
}

static struct pd_error *prepare(struct cli *cli, void *opaque)
{
	struct recordings *state = opaque;
	check_file_count(cli);
	state->options.mapped_as = name_in(cli->args, OPT_MAPPED_AS);
	state->options.event = name_in(cli->args, OPT_EVENT);
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_PID)
			PD_TRY(add_numbers(arg, INT32_MAX, &state->pids));
		if (arg->id == OPT_INODE)
			PD_TRY(add_numbers(arg, UINT64_MAX, &state->inodes));
		if (arg->id != OPT_SAMPLES)
			continue;
		if (!strcmp(arg->value, "-"))
			cli_claim(&cli->stdin_user, "--samples");
		if (!is_repeat(state, arg->value) && !pd_vec_push(&state->paths, arg->value))
			return pd_no_memory();
	}
	state->remarker = (struct pd_reporter){ .warn = keep_remark, .context = &state->remarks };
	state->options.remarks = &state->remarker;
	state->options.pids = state->pids.count ? &state->pids : NULL;
	state->options.inodes = state->inodes.count ? &state->inodes : NULL;
	state->options.allows_partial = cli_has(cli->args, OPT_ALLOW_PARTIAL);
	state->options.is_folded = cli_has(cli->args, OPT_FOLDED);
	state->options.by_lines = cli_has(cli->args, OPT_BY_LINES);
	return NULL;
}

static const char *title_of(struct recordings *state)
{
	snprintf(state->several, sizeof(state->several), "%zu recordings", state->paths.count);
	const char *first = state->paths.items[0];
	return state->paths.count > 1 ? state->several : strcmp(first, "-") ? first : "(stdin)";
}

static struct pd_error *print_remarks(struct cli *cli, struct recordings *state)
{
	if (state->remarks.error)
		return pd_no_memory();
	cli_each_note(remark, &state->remarks)
		cli_note(cli, "%s", remark);
	state->remarks.size = 0;
	return NULL;
}

static void begin(struct cli *cli, struct recordings *state)
{
	state->options.stacks = cli->stack_use;
	state->binaries = (struct pd_binaries){ .options = &state->options,
						.binary_options = &cli->binary_options };
}

/* Counts the samples on the binaries that were given or are to be found, and prints a summary. */
static struct pd_error *count(struct cli *cli, struct recordings *state)
{
	struct pd_binaries *binaries = &state->binaries;
	PD_TRY(pd_samples_read(binaries, state->paths.items, state->paths.count));
	/* The estimate may add binaries to the list, so its entries can move. */
	for (size_t i = 0; i < binaries->list.count; i++) {
		const struct pd_sampled_binary entry = binaries->list.items[i];
		if (entry.samples)
			PD_TRY(pd_estimate_counts(entry.binary, entry.samples,
						  cli->stack_use != PD_IGNORE_STACKS));
	}
	PD_TRY(cli_summarize_samples(cli, title_of(state), binaries));
	return print_remarks(cli, state);
}

static struct pd_error *list_files(struct cli *cli, struct recordings *state)
{
	state->options.scope = PD_COUNT_NONE;
	PD_TRY(pd_samples_read(&state->binaries, state->paths.items, state->paths.count));
	PD_SCOPED(pd_file_listing) listing = { 0 };
	PD_TRY(pd_list_files(&state->binaries, &listing));
	PD_TRY(pd_find_listed_files(&state->binaries, &listing));
	cli->out.file = title_of(state);
	cli_begin_report(cli, NULL);
	pd_render_recorded_files(&cli->out, &listing);
	cli->out.file = NULL;
	return print_remarks(cli, state);
}

/* With one FILE, the counting is left to `attach`, since other actions may want its counts. */
static struct pd_error *start(struct cli *cli, void *opaque)
{
	struct recordings *state = opaque;
	begin(cli, state);
	if (!cli->actions)
		return list_files(cli, state);
	if (has_one_file(cli))
		return NULL;
	state->options.scope = cli->args->files.count ? PD_COUNT_GIVEN : PD_COUNT_FOUND;
	pd_vec_each(file, &cli->files)
		PD_TRY(pd_binaries_give(&state->binaries, file->path, !file->is_found));
	pd_binaries_choose(&state->binaries);
	PD_TRY(count(cli, state));
	cli->sampled = &state->binaries;
	return NULL;
}

static struct pd_error *attach(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct recordings *state = opaque;
	if (cli->sampled)
		return NULL;
	begin(cli, state);
	state->is_attached = true;
	PD_TRY(pd_binaries_give_only(&state->binaries, input->binary));
	PD_TRY(count(cli, state));
	input->samples = state->binaries.list.items->samples;
	PD_TRY(pd_coverage_of(input->samples, &state->coverage));
	input->coverage = &state->coverage;
	return NULL;
}

static void detach(void *opaque)
{
	struct recordings *state = opaque;
	if (state->is_attached)
		pd_binaries_deinit(&state->binaries);
	pd_coverage_deinit(&state->coverage);
}

static void release(void *opaque)
{
	struct recordings *state = opaque;
	pd_binaries_deinit(&state->binaries);
	pd_vec_free(&state->paths);
	pd_u64map_deinit(&state->pids);
	pd_u64map_deinit(&state->inodes);
	pd_sink_deinit(&state->remarks);
}

const struct cli_command cli_samples = {
	.state_size = sizeof(struct recordings),
	.prepare = prepare,
	.start = start,
	.attach = attach,
	.detach = detach,
	.release = release,
};
