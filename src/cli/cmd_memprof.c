/*
 * --memprof lists the sites of a MemProf profile in YAML with FILE's names and lines. With
 * --fill-callees, it writes that profile with each call site's callees added.
 */
#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/memprof/fill.h"
#include "pgo/samples/samples.h"
#include "report/memprof.h"

struct heap_profile {
	struct pd_mapping file;
	struct pd_memprof memprof;
};

static struct pd_error *prepare(struct cli *cli, void *state)
{
	(void)state;
	if (cli_has(cli->args, OPT_FILL_CALLEES))
		cli_claim(&cli->output_user, "--fill-callees");
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	const char *path = cli->args->values[OPT_MEMPROF];
	struct heap_profile *heap = state;
	PD_TRY(pd_mapping_open(path, &heap->file));
	return pd_memprof_read(path, heap->file.bytes, &heap->memprof);
}

static void summarize(struct cli *cli, const struct pd_memprof_link *link,
		      const struct pd_memprof_fill_summary *summary)
{
	const struct pd_memprof *memprof = link->memprof;
	cli_note(cli, "%s: added %zu callee%s to %zu of %zu call sites; %zu have none",
		 memprof->path, summary->added, pd_plural(summary->added), summary->filled,
		 memprof->entries.count, summary->without_callees);
	if (summary->converted)
		cli_note(cli, "%s: converted %zu call site%s from the old shape", memprof->path,
			 summary->converted, pd_plural(summary->converted));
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
	if (link->no_search)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: its calls cannot be read, since %s; to take the callees from the profile's stacks alone, name no FILE",
			cli->out.file, link->no_search);
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	struct pd_memprof_fill_summary summary;
	PD_TRY(pd_memprof_fill(link, output.sink, &summary));
	PD_TRY(cli_output_close(&output));
	summarize(cli, link, &summary);
	return cli_output_commit(&output);
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	const struct heap_profile *heap = state;
	if (cli_has(cli->args, OPT_FILL_CALLEES) && input->is_member)
		return cli_refuse_archive(cli, input, "profiled");
	PD_SCOPED(pd_memprof_link) link = { 0 };
	PD_TRY(pd_memprof_link_init(&link, &heap->memprof, input->binary));
	if (input->samples)
		PD_TRY(pd_memprof_link_samples(&link, input->samples));
	PD_TRY(pd_memprof_link_callees(&link));
	if (cli_has(cli->args, OPT_FILL_CALLEES))
		return fill(cli, &link);
	cli_begin_report(cli, input);
	pd_render_memprof(&cli->out, &link, input->filter);
	return NULL;
}

/* Without a binary, the profile's own stacks still give callees. */
static struct pd_error *finish(struct cli *cli, void *state)
{
	const struct heap_profile *heap = state;
	if (cli->args->files.count)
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
	.state_size = sizeof(struct heap_profile),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.release = release,
};
