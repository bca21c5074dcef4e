/*
 * --check-profile reports how much of a sample profile still fits FILE, and --fail-if tests
 * conditions on that or on .llvm_stats. Each file is a build of its own, and so is each archive,
 * whose members count together as they would once linked. Under --total all files are one build.
 */
#include "binary/counters.h"
#include "cli/build.h"
#include "cli/profile_file.h"
#include "lookup/filter.h"
#include "report/gate.h"
#include "report/staleness.h"
#include "stats/lto.h"

#define NO_STATS \
	"there is no .llvm_stats; compile with clang 16 or later, -fprofile-sample-use and -mllvm -persist-profile-staleness, or give --check-profile"

/** What is known of one build. */
struct gathered {
	struct pd_stat_sums sums;
	struct pd_module_copies copies;
	struct pd_staleness staleness;
	struct pd_filter filter;    /* --function, over all the files */
	PD_VEC(const char *) paths; /* of its files and archives */
	bool has_stats, has_functions;
	/*
	 * If the sums or the losses would leave out one of the files, these say why. Otherwise
	 * NULL.
	 */
	const char *no_sums, *no_losses;
};

/**
 * What is known of the one file or archive that is being read, which is the last of gathered.paths.
 * It shows whether that could be tested alone. An archive has what any of its members has.
 */
struct current_file {
	struct pd_stat_sums sums;
	bool has_stats;
	struct cli_functions_found functions;
};

struct gate {
	PD_VEC(struct pd_condition) conditions;
	const char *profile_path;
	struct pd_profile profile;
	bool is_total;
	bool needs_stats;    /* a condition is tested on .llvm_stats */
	bool compares_calls; /* to find renames, which only some reports depend on */
	bool has_run;
	struct gathered gathered;
	struct current_file current;
	struct pd_ranking ranking; /* of the builds, if there are many */
};

static struct pd_error *prepare(struct cli *cli, void *state)
{
	struct gate *gate = state;
	gate->profile_path = cli->args->values[OPT_CHECK_PROFILE];
	gate->is_total = cli_checks_total(cli);
	gate->compares_calls =
		cli_has(cli->args, OPT_LINE_NUMBERS) || cli_has(cli->args, OPT_STORE_CHECK);
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id != OPT_FAIL_IF)
			continue;
		struct pd_condition condition;
		const char *why = pd_condition_parse(arg->value, &condition);
		if (why)
			cli_bad_usage("--fail-if='%s': %s", arg->value, why);
		if (!pd_vec_push(&gate->conditions, condition))
			return pd_no_memory();
	}
	pd_vec_each(condition, &gate->conditions) {
		if (condition->is_change && !cli_has(cli->args, OPT_BASELINE))
			cli_bad_usage("--fail-if='%s' limits a change, so it needs --baseline=OLD",
				      condition->text);
		const bool is_on_stats = !pd_condition_uses_profile(condition, gate->profile_path);
		gate->needs_stats |= is_on_stats;
		cli->limits_change_of_stats |= is_on_stats && condition->is_change;
		gate->compares_calls |= condition->loss == PD_LOSS_STALE_SAMPLES;
	}
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	struct gate *gate = state;
	if (!gate->profile_path)
		return NULL;
	cli->checked_profile = &gate->profile;
	/* The check alone needs only the functions' totals. */
	const bool needs_bodies = cli_has(cli->args, OPT_HOT) || gate->compares_calls;
	return cli_read_profile(gate->profile_path,
				needs_bodies ? PD_PROFILE_WHOLE : PD_PROFILE_OUTLINE, true,
				&gate->profile);
}

static void current_file_deinit(struct current_file *current)
{
	pd_stat_sums_deinit(&current->sums);
	cli_functions_found_deinit(&current->functions);
	*current = (struct current_file){ 0 };
}

static void gathered_deinit(struct gathered *gathered)
{
	pd_stat_sums_deinit(&gathered->sums);
	pd_module_copies_deinit(&gathered->copies);
	pd_staleness_deinit(&gathered->staleness);
	pd_filter_deinit(&gathered->filter);
	pd_vec_free(&gathered->paths);
	*gathered = (struct gathered){ 0 };
}

static struct pd_error *gather_stats(struct cli *cli, struct gate *gate,
				     const struct cli_input *input)
{
	struct pd_binary *binary = input->binary;
	struct gathered *gathered = &gate->gathered;
	if (!pd_binary_has_counters(binary))
		return NULL;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(binary, &stats));
	PD_TRY(pd_require_counted_once(stats, pd_binary_elf(binary)->path));
	if (gate->needs_stats && stats->repeats && !cli_has(cli->args, OPT_STATS))
		cli_note(cli, "%s: " PD_LEFT_OUT_REPEATS, cli->out.file, stats->repeats,
			 pd_plural(stats->repeats));
	gathered->has_stats = gate->current.has_stats = true;
	if (gate->profile_path)
		PD_TRY(pd_staleness_add_stats(&gathered->staleness, stats));
	if (gate->is_total && gate->needs_stats)
		PD_TRY(pd_stat_sums_add(&gate->current.sums, stats, 0, stats->modules.count));
	return cli_add_to_total(&gathered->sums, &gathered->copies, input, stats);
}

static struct pd_error *gather_functions(struct cli *cli, struct gate *gate,
					 const struct cli_input *input)
{
	struct gathered *gathered = &gate->gathered;
	pd_vec_each(pattern, &cli->functions) {
		PD_AUTO(pd_error) *miss = pd_filter_add(&gathered->filter, input->binary, *pattern);
		if (miss && pd_error_kind(miss) != PD_ERROR_ABSENT)
			return PD_TAKE(miss);
	}
	PD_TRY(cli_add_functions(&gathered->staleness, input->binary,
				 gate->is_total || input->is_member, &gate->current.functions));
	gathered->has_functions |= gate->current.functions.has_some;
	return NULL;
}

/*
 * Whether a file that does not store the metric simply adds nothing to the total. That is so for
 * the sum of a key, and for the ratios of recovery, which older versions of clang do not attempt.
 */
static bool is_zero_if_absent(const struct pd_condition *condition)
{
	const bool is_clangs = condition->stats_ratio != PD_RATIO_COUNT;
	return is_clangs ? condition->stats_ratio >= PD_RECOVERED_CALLSITES
			 : condition->loss == PD_LOSS_COUNT;
}

/* Why the current file does not store a ratio that a condition tests; or NULL. */
static const char *why_not_stored(const struct gate *gate)
{
	if (!gate->current.has_stats)
		return NO_STATS;
	pd_vec_each(condition, &gate->conditions) {
		if (pd_condition_uses_profile(condition, gate->profile_path) ||
		    is_zero_if_absent(condition))
			continue;
		const struct pd_ratio value = pd_condition_measure(condition, &gate->current.sums);
		if (!value.has_numerator)
			return value.unknown;
	}
	return NULL;
}

/*
 * Finishes one file or archive of the build. If it could not be tested alone, the total must not be
 * tested either, or it would hide that file.
 */
static void end_file(struct cli *cli, struct gate *gate)
{
	struct cli_functions_found *functions = &gate->current.functions;
	if (gate->profile_path && !functions->has_some && functions->why_none) {
		cli_report(cli, PD_TAKE(functions->why_none));
		gate->gathered.no_losses =
			gate->is_total ? "a file has nothing to check the profile against"
				       : "the build has nothing to check the profile against";
	}
	const char *why = gate->is_total && gate->needs_stats ? why_not_stored(gate) : NULL;
	if (why && !gate->gathered.no_sums)
		gate->gathered.no_sums = "one of the files does not store it";
	if (why)
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT, "%s: cannot be in the total: %s",
						*pd_vec_last(&gate->gathered.paths), why));
	current_file_deinit(&gate->current);
}

/* Beside another action's tsv or llvm output, a failure is a message and a pass is silent. */
static void report_outcome(struct cli *cli, const struct pd_outcome *outcome)
{
	const bool fails = pd_outcome_fails(outcome);
	if (fails)
		cli_raise(cli, CLI_NO);
	if (pd_is_for_people(&cli->out) || cli->out.format == PD_JSON) {
		pd_render_outcome(&cli->out, outcome);
	} else if (fails) {
		PD_SCOPED(pd_sink) text = { 0 };
		pd_describe_outcome(&text, outcome);
		cli_report(cli, pd_error_create(PD_ERROR_ABSENT, "%s: %.*s", cli->out.file,
						PD_BYTES_ARG(pd_sink_bytes(&text))));
	}
}

static void warn_of_misnamed(struct cli *cli, const struct gate *gate)
{
	const size_t count = gate->gathered.staleness.misnamed;
	if (count)
		pd_warn(&cli->reporter, "%s: clang will not find %zu function%s in it, since %s",
			gate->profile_path, count, pd_plural(count),
			gate->profile.origin.format == PD_PROFILE_TEXT
				? "it matches no GUID in text; convert it with --fix-profile --profile-format=extbinary"
				: "it lacks the flag for unique names, as LLVM's --use-md5 leaves it; --fix-profile sets the flag");
	const size_t cut = gate->gathered.staleness.cut_names;
	if (cut)
		pd_warn(&cli->reporter,
			"%s: rustc will not find %zu function%s in it, since it cuts legacy names at their first dot; compile with -Csymbol-mangling-version=v0 and record again",
			gate->profile_path, cut, pd_plural(cut));
}

static struct pd_error *locate_losses(const struct pd_staleness *staleness,
				      const struct pd_binary_list *files,
				      const struct pd_filter *filter, struct pd_losses *ret)
{
	PD_TRY(pd_losses_start(ret, staleness, filter));
	pd_vec_each(binary, files)
		PD_TRY(pd_losses_add(ret, *binary));
	return pd_losses_finish(ret);
}

static struct pd_error *report_staleness(struct cli *cli, struct gate *gate,
					 const struct cli_input *input,
					 const struct pd_binary_list *files)
{
	const struct gathered *gathered = &gate->gathered;
	const struct pd_filter *filter = cli->functions.count ? &gathered->filter : NULL;
	warn_of_misnamed(cli, gate);
	/* For people, many builds give a row each, unless an option asks about functions. */
	const bool locates = cli_has(cli->args, OPT_LINE_NUMBERS);
	if (pd_is_for_people(&cli->out) && cli_files_are_many(&cli->files) && !gate->is_total &&
	    !locates && !filter)
		return pd_rank_staleness(&gate->ranking, cli->out.file, &gathered->staleness,
					 cli_baseline(cli, input));
	PD_SCOPED(pd_losses) losses = { 0 };
	if (locates)
		PD_TRY(locate_losses(&gathered->staleness, files, filter, &losses));
	cli_begin_report(cli, input);
	pd_render_staleness(&cli->out, gate->profile_path, &gathered->staleness, filter,
			    locates ? &losses : NULL, gathered->has_stats ? &gathered->sums : NULL,
			    cli_baseline(cli, input));
	return NULL;
}

/* The files of an archive or a total are closed by now, so they are opened again if needed. */
static struct pd_error *reopen(struct cli *cli, const struct gate *gate, struct cli_build *ret)
{
	if (!cli_has(cli->args, OPT_LINE_NUMBERS) &&
	    !(gate->compares_calls && pd_staleness_has_missing(&gate->gathered.staleness)))
		return NULL;
	pd_vec_each(path, &gate->gathered.paths)
		PD_TRY(cli_build_add(ret, &cli->binary_options, *path, false));
	return NULL;
}

/*
 * Some renames show only in what a call now reaches, which takes symbols. Without them, a condition
 * on stale-samples passes only if it would with every missing function counted as renamed.
 */
static struct pd_error *fail_if_renames_are_hidden(const struct pd_binary_list *files,
						   struct pd_gate_inputs inputs,
						   struct pd_outcome *outcome)
{
	if (outcome->condition->loss != PD_LOSS_STALE_SAMPLES || !inputs.losses ||
	    pd_outcome_fails(outcome))
		return NULL;
	inputs.renamed.part =
		PD_MAX(inputs.renamed.part, inputs.losses[PD_LOSS_MISSING_SAMPLES].numerator);
	const struct pd_outcome at_worst = pd_condition_test(outcome->condition, &inputs);
	if (!pd_outcome_fails(&at_worst))
		return NULL;
	pd_vec_each(binary, files) {
		const struct pd_symbols *symbols;
		PD_TRY(pd_binary_symbols(*binary, &symbols));
		if (pd_binary_holder(*binary, PD_PROBE_SECTION) &&
		    pd_symbols_are_incomplete(symbols))
			outcome->value.unknown =
				"the build is stripped, so it cannot show whether its missing functions were renamed; check it before stripping, give its debug files, or test lost-samples";
	}
	return NULL;
}

/* Reports on the build that has been gathered. `input` is NULL for an archive and for --total. */
static struct pd_error *report(struct cli *cli, struct gate *gate, struct cli_input *input)
{
	struct gathered *gathered = &gate->gathered;
	struct pd_gate_inputs inputs = {
		.sums = gathered->has_stats && !gathered->no_sums ? &gathered->sums : NULL,
		.no_sums = gathered->no_sums ? gathered->no_sums : NO_STATS,
		.no_losses = gathered->no_losses ? gathered->no_losses : "there is no file",
		.has_profile = gate->profile_path,
		.baseline = cli_baseline(cli, input),
	};
	PD_SCOPED(cli_build) reopened = { 0 };
	const struct pd_binary_list *files =
		input ? &(struct pd_binary_list){ &input->binary, 1, 1 } : &reopened.binaries;
	if (gathered->has_functions && !gathered->no_losses) {
		PD_TRY(cli_require_whole_profile(gate->profile_path, &gathered->staleness));
		PD_TRY(pd_staleness_require_one_version(&gathered->staleness));
		PD_TRY(input ? NULL : reopen(cli, gate, &reopened));
		PD_TRY(pd_staleness_finish(&gathered->staleness,
					   gate->compares_calls ? files : NULL));
		inputs.losses = gathered->staleness.ratios;
		inputs.renamed = gathered->staleness.renamed;
	}
	/* Text gives the result of the conditions first. JSON gives it after the report. */
	if (inputs.losses && !pd_is_for_people(&cli->out))
		PD_TRY(report_staleness(cli, gate, input, files));
	if (gate->conditions.count)
		cli_begin_report(cli, input);
	pd_vec_each(condition, &gate->conditions) {
		struct pd_outcome outcome = pd_condition_test(condition, &inputs);
		PD_TRY(fail_if_renames_are_hidden(files, inputs, &outcome));
		report_outcome(cli, &outcome);
	}
	if (inputs.losses && pd_is_for_people(&cli->out))
		PD_TRY(report_staleness(cli, gate, input, files));
	return NULL;
}

static struct pd_error *conclude(struct cli *cli, struct gate *gate, struct cli_input *input)
{
	struct pd_error *error = report(cli, gate, input);
	gathered_deinit(&gate->gathered);
	return error;
}

static void mark_unreadable(struct gathered *gathered)
{
	gathered->no_sums = gathered->no_losses = "a file could not be read";
}

static struct pd_error *gather(struct cli *cli, struct gate *gate, const struct cli_input *input)
{
	struct gathered *gathered = &gate->gathered;
	if ((!gathered->paths.count || *pd_vec_last(&gathered->paths) != input->path) &&
	    !pd_vec_push(&gathered->paths, input->path))
		return pd_no_memory();
	if (gate->profile_path && !gathered->staleness.matches) {
		PD_TRY(pd_staleness_init(&gathered->staleness, &gate->profile));
		gathered->staleness.has_several_files = gate->is_total && cli->files.count > 1;
	}
	/* Unless a condition tests the stats, damaged ones do not stop the report. */
	PD_AUTO(pd_error) *error = gather_stats(cli, gate, input);
	if (error && (gate->needs_stats || pd_error_is_no_memory(error)))
		return PD_TAKE(error);
	return gate->profile_path ? gather_functions(cli, gate, input) : NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct gate *gate = state;
	gate->has_run = true;
	struct pd_error *error = gather(cli, gate, input);
	const bool is_read = !error;
	if (!is_read)
		mark_unreadable(&gate->gathered);
	cli_report(cli, error);
	if (input->is_member)
		return NULL;
	if (is_read)
		end_file(cli, gate);
	current_file_deinit(&gate->current);
	return gate->is_total ? NULL : conclude(cli, gate, input);
}

static struct pd_error *end_archive(struct cli *cli, void *state, bool is_partial)
{
	struct gate *gate = state;
	const struct gathered *gathered = &gate->gathered;
	if (!gathered->paths.count || *pd_vec_last(&gathered->paths) != cli->out.file)
		return NULL;
	if (is_partial)
		mark_unreadable(&gate->gathered);
	end_file(cli, gate);
	return gate->is_total ? NULL : conclude(cli, gate, NULL);
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	struct gate *gate = state;
	const bool is_partial = cli->status == CLI_TROUBLE;
	if (is_partial)
		mark_unreadable(&gate->gathered);
	if (gate->is_total) {
		PD_TRY(cli_require_whole_baseline(cli));
		return conclude(cli, gate, NULL);
	}
	if (pd_ranking_count(&gate->ranking)) {
		cli_begin_report(cli, NULL);
		pd_put_ranking_verdict(&cli->out, &gate->ranking);
		pd_put_ranking(&cli->out, &gate->ranking);
	}
	if (!gate->has_run && !is_partial && gate->conditions.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "--fail-if: there was no ELF file to test; name one");
	return NULL;
}

static void release(void *state)
{
	struct gate *gate = state;
	gathered_deinit(&gate->gathered);
	current_file_deinit(&gate->current);
	pd_profile_deinit(&gate->profile);
	pd_vec_free(&gate->conditions);
	pd_ranking_deinit(&gate->ranking);
}

const struct cli_command cli_gate = {
	.state_size = sizeof(struct gate),
	.prepare = prepare,
	.start = start,
	.run = run,
	.end_archive = end_archive,
	.finish = finish,
	.release = release,
};
