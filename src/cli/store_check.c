#include "cli/store_check.h"

#include "cli/build.h"
#include "cli/input_log.h"
#include "pgo/staleness/staleness.h"

/* With --probes-from, the edited file will have the functions of the original. */
static struct pd_error *open_files(const struct cli *cli, struct cli_build *build)
{
	const char *original = cli->args->values[OPT_PROBES_FROM];
	struct pd_binary_options options = cli->binary_options;
	if (original)
		options.debug_file = NULL; /* --debug-file is for FILE */
	pd_vec_each(file, &cli->files)
		PD_TRY(cli_build_add(build, &options, original ? original : file->path,
				     file->is_found && !original));
	return NULL;
}

static struct pd_error *add_stats(const struct cli_build *build, struct pd_staleness *staleness)
{
	pd_vec_each(binary, &build->binaries) {
		if (!pd_binary_holder(*binary, PD_STATS_SECTION))
			continue;
		const struct pd_stats *stats;
		PD_TRY(pd_binary_stats(*binary, &stats));
		PD_TRY(pd_staleness_add_stats(staleness, stats));
	}
	return NULL;
}

/* An edit leaves a file alone that only a link leads to. The others' shares would lack its own. */
static struct pd_error *require_editable(const struct cli *cli, const struct cli_build *build)
{
	for (size_t i = 0; i < cli->files.count; i++) {
		if (cli->files.items[i].is_outside && build->files.items[i].has_functions)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: it leads out of the directory, so its share of the check would not be stored; name it too, or put the file in the link's place",
				cli->files.items[i].path);
	}
	return NULL;
}

static struct pd_error *keep_shares(const struct cli_build *build,
				    const struct pd_staleness *staleness,
				    struct cli_stored_check *ret)
{
	ret->has_checksums = staleness->has_checksums;
	pd_vec_each(file, &build->files) {
		if (!pd_vec_push(&ret->first_shares, file->first))
			return pd_no_memory();
	}
	pd_vec_each(share, &staleness->shares) {
		if (!pd_vec_push(&ret->shares, *share))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *check_files(struct cli *cli, struct cli_stored_check *ret)
{
	PD_SCOPED(cli_build) build = { 0 };
	PD_SCOPED(pd_staleness) staleness = { 0 };
	PD_TRY(open_files(cli, &build));
	PD_TRY(cli_build_check(&build, cli->checked_profile, &staleness));
	PD_TRY(require_editable(cli, &build));
	PD_TRY(add_stats(&build, &staleness));
	if (!build.binaries.count)
		return keep_shares(&build, &staleness, ret);
	PD_TRY(pd_staleness_finish(&staleness, &build.binaries));
	const struct pd_ratio *missing = &staleness.ratios[PD_LOSS_MISSING_SAMPLES];
	if (missing->unknown && missing->denominator && !staleness.has_checksums)
		return pd_error_create(PD_ERROR_ABSENT, "the check is not stored, since %s",
				       missing->unknown);
	return keep_shares(&build, &staleness, ret);
}

/*
 * The files are about to be replaced, so they must not count as inputs that have to stay as they
 * are.
 */
struct pd_error *cli_stored_check_init(struct cli *cli, struct cli_stored_check *ret)
{
	cli_input_log_pause(true);
	struct pd_error *error = check_files(cli, ret);
	cli_input_log_pause(false);
	return error;
}

void cli_stored_check_deinit(struct cli_stored_check *check)
{
	pd_vec_free(&check->shares);
	pd_vec_free(&check->first_shares);
}

static struct pd_error *set(struct pd_stat_edits *edits, const char *key, pd_u128 value)
{
	if (value > UINT64_MAX)
		return pd_error_create(PD_ERROR_REFUSED,
				       "%s would pass 2^64 - 1; scale the profile's counts down",
				       key);
	return pd_stat_edits_add(edits, (struct pd_stat_edit){ .action = PD_STAT_SET,
							       .key = pd_bytes_of(key),
							       .value = (uint64_t)value });
}

/* If the value is not known, what an earlier check stored is removed, or the two would be mixed. */
static struct pd_error *store(struct pd_stat_edits *edits, struct pd_check_keys keys,
			      struct pd_fraction value, bool is_known)
{
	if (!is_known)
		return pd_stat_edits_add(edits,
					 (struct pd_stat_edit){ .action = PD_STAT_REMOVE,
								.key = pd_bytes_of(keys.part) });
	PD_TRY(set(edits, keys.part, value.part));
	return set(edits, keys.whole, value.whole);
}

struct pd_error *cli_stored_check_edits(const struct cli_stored_check *check, size_t file,
					size_t member, struct pd_stat_edits *edits)
{
	const size_t index = check->first_shares.items[file] + member;
	if (index >= check->shares.count || !check->shares.items[index].has_functions)
		return NULL;
	const struct pd_check_counts *counts = &check->shares.items[index];
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++)
		PD_TRY(store(edits, pd_check_keys(id), counts->of[id],
			     check->has_checksums || pd_loss_is_known_by_lines(id)));
	return store(edits, pd_renamed_keys, counts->renamed, check->has_checksums);
}
