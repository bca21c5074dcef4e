/* --memprof and --fill-callees. */
#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/memprof/fill.h"
#include "pgo/samples/samples.h"
#include "report/memprof.h"

enum {
	KEY_MEMPROF = CLI_FIRST_KEY,
	KEY_FILL_CALLEES
};

static const struct argp_option options[] = {
	{ "memprof", KEY_MEMPROF, "YAML", 0,
	  "List a MemProf profile's sites with names and source lines", CLI_PROFILES },
	{ "fill-callees", KEY_FILL_CALLEES, NULL, 0,
	  "With --memprof: write the YAML with CalleeGuids filled in, to stdout or -o",
	  CLI_PROFILES },
	{ 0 },
};

struct heap_profile {
	const char *path;
	bool fills;
	struct pd_mapping file;
	struct pd_memprof memprof;
};

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct heap_profile *heap = usage->input;
	if (key == KEY_MEMPROF && heap->path)
		argp_error(usage, "--memprof is given twice; read one profile in a run");
	else if (key == KEY_MEMPROF)
		heap->path = argument;
	else if (key == KEY_FILL_CALLEES)
		heap->fills = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	const struct heap_profile *heap = state;
	if (!heap->fills)
		return heap->path ? CLI_ACTION : CLI_UNUSED;
	cli_claim(&cli->output_user, "--fill-callees", usage);
	return cli->files.count ? CLI_ACTION : CLI_STANDALONE;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	(void)cli;
	struct heap_profile *heap = state;
	PD_TRY(pd_mapping_open(heap->path, &heap->file));
	return pd_memprof_read(heap->path, heap->file.bytes, &heap->memprof);
}

static void give_account(struct cli *cli, const struct pd_memprof_link *link,
			 const struct pd_memprof_fill_summary *account)
{
	const struct pd_memprof *memprof = link->memprof;
	cli_note(cli, "%s: added %zu callee%s to %zu of %zu call sites; %zu have none",
		 memprof->path, account->added, pd_plural(account->added), account->filled,
		 memprof->entries.count, account->without_callees);
	if (account->converted)
		cli_note(cli, "%s: converted %zu call site%s from the old shape", memprof->path,
			 account->converted, pd_plural(account->converted));
	if (link->tail_calls)
		cli_note(cli,
			 "%s: left out %zu callee%s that stacks show only because of a tail call",
			 memprof->path, link->tail_calls, pd_plural(link->tail_calls));
	if (link->missing_functions || link->missing_call_sites)
		cli_note(cli,
			 "%s: %zu of %zu functions and %zu of %zu call sites were not found in %s",
			 memprof->path, link->missing_functions, memprof->functions.count,
			 link->missing_call_sites, link->call_sites,
			 pd_binary_elf(link->binary)->path);
	cli_note(
		cli,
		"merge the result with `llvm-profdata merge --memprof-version=4`: the default version drops callees");
}

static struct pd_error *fill(struct cli *cli, const struct pd_memprof_link *link)
{
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	struct pd_memprof_fill_summary account;
	PD_TRY(pd_memprof_fill(link, output.sink, &account));
	PD_TRY(cli_output_close(&output));
	give_account(cli, link, &account);
	return cli_output_commit(&output);
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	const struct heap_profile *heap = state;
	if (heap->fills && input->is_member)
		return cli_refuse_archive(cli, input, "profiled");
	PD_SCOPED(pd_memprof_link) link = { 0 };
	PD_TRY(pd_memprof_link_init(&link, &heap->memprof, input->binary));
	for (size_t i = 0; input->samples && i < input->samples->branches.count; i++) {
		const struct pd_count *branch = &input->samples->branches.items[i];
		if (branch->count)
			PD_TRY(pd_memprof_link_branch(&link, branch->from, branch->to,
						      branch->count));
	}
	PD_TRY(pd_memprof_link_callees(&link));
	if (heap->fills)
		return fill(cli, &link);
	cli_begin_report(cli, input);
	pd_render_memprof(&cli->out, &link, input->filter);
	return NULL;
}

/* Without a binary, the profile's own stacks still give callees. */
static struct pd_error *finish(struct cli *cli, void *state)
{
	const struct heap_profile *heap = state;
	if (cli->files.count)
		return NULL;
	PD_SCOPED(pd_memprof_link) link = { 0 };
	PD_TRY(pd_memprof_link_init(&link, &heap->memprof, NULL));
	PD_TRY(pd_memprof_link_callees(&link));
	return fill(cli, &link);
}

static void release(void *state)
{
	struct heap_profile *heap = state;
	pd_memprof_deinit(&heap->memprof);
	pd_mapping_deinit(&heap->file);
}

const struct cli_command cli_memprof = {
	.options = options,
	.state_size = sizeof(struct heap_profile),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.release = release,
};
