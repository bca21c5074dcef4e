/*
 * --baseline=OLD loads the numbers that --stats, --check-profile and --fail-if compare with. If OLD
 * is a build and not JSON, the same report is first run on it, into memory. So a baseline gives the
 * same result in either form.
 */
#include "base/mapping.h"
#include "cli/diagnostics.h"
#include "cli/run.h"
#include "report/baseline_json.h"

static bool compares_stats(const struct cli *cli)
{
	return cli_has(cli->args, OPT_STATS) || !cli_has(cli->args, OPT_CHECK_PROFILE) ||
	       cli->limits_change_of_stats;
}

static struct pd_error *report_on(struct cli *cli, const char *path, struct pd_sink *json)
{
	struct cli_args args = {
		.given = (cli->args->given & CLI_BIT(OPT_CHECK_PROFILE)) |
			 (cli_checks_total(cli) ? CLI_BIT(OPT_TOTAL) : 0) |
			 (compares_stats(cli) ? CLI_BIT(OPT_STATS) : 0) | CLI_BIT(OPT_QUIET),
		.values[OPT_CHECK_PROFILE] = cli->args->values[OPT_CHECK_PROFILE],
		.files = { &path, 1, 1 },
	};
	struct cli old = { .args = &args,
			   .out = { .sink = json, .format = PD_JSON, .limit = 1 },
			   .binary_options = cli->binary_options };
	old.reporter = cli_reporter(&old);
	old.binary_options.reporter = &old.reporter;
	old.binary_options.debug_file = NULL; /* --debug-file is for the new build */
	cli_run(&old);
	cli->out_of_memory |= old.out_of_memory;
	if (old.out_of_memory || json->error)
		return pd_no_memory();
	if (old.status == CLI_DONE)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: cannot be the baseline; give an earlier build that this report works on, or that report with --format=json",
		path);
}

static struct pd_error *start(struct cli *cli, void *baseline)
{
	const char *path = cli->args->values[OPT_BASELINE];
	/*
	 * If OLD cannot be mapped, it may be a directory. Otherwise the report on it says what is
	 * wrong.
	 */
	PD_SCOPED(pd_mapping) file = { 0 };
	pd_error_destroy(pd_mapping_open(path, &file));
	PD_SCOPED(pd_sink) report = { 0 };
	const bool is_json = pd_looks_like_json(file.bytes);
	if (!is_json)
		PD_TRY(report_on(cli, path, &report));
	cli->baseline = baseline;
	return pd_baseline_read(path, is_json ? file.bytes : pd_sink_bytes(&report), baseline);
}

static void release(void *baseline)
{
	pd_baseline_deinit(baseline);
}

const struct cli_command cli_load_baseline = {
	.state_size = sizeof(struct pd_baseline),
	.start = start,
	.release = release,
};
