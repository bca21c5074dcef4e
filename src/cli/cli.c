/* The helpers of cli.h for reports and listings. Those for messages are in diagnostics.c. */
#include "cli/cli.h"

#include "binary/counters.h"
#include "object/elf/module.h"

void cli_claim(const char **user, const char *option)
{
	if (*user)
		cli_bad_usage("%s and %s cannot share one standard input or -o; use a run for each",
			      *user, option);
	*user = option;
}

bool cli_checks_total(const struct cli *cli)
{
	return cli_has(cli->args, OPT_TOTAL) ||
	       (cli_has(cli->args, OPT_STORE_CHECK) && cli_files_are_many(&cli->files));
}

bool cli_is_one_of_many(const struct cli *cli, const struct cli_input *input)
{
	return cli_files_are_many(&cli->files) || (input && input->is_member);
}

bool cli_has_probes_or_stats(struct pd_binary *binary)
{
	return pd_binary_holder(binary, PD_PROBE_SECTION) ||
	       pd_binary_holder(binary, PD_DESC_SECTION) || pd_binary_has_counters(binary);
}

struct pd_error *cli_add_to_total(struct pd_stat_sums *total, struct pd_module_copies *copies,
				  const struct cli_input *input, const struct pd_stats *stats)
{
	const struct pd_elf *elf = pd_binary_elf(input->binary);
	enum pd_module_form form = PD_IN_LINKED_FILE;
	if (input->is_found && input->is_member)
		form = PD_IN_ARCHIVE;
	else if (input->is_found && elf->is_object && !pd_elf_is_module(elf))
		form = PD_IN_OBJECT;
	return pd_add_without_copies(total, copies, stats, form);
}

static size_t count_checked(const struct cli_files *files)
{
	size_t count = 0;
	pd_vec_each(file, files)
		count += !file->is_passed_over;
	return count;
}

const struct pd_baseline_file *cli_baseline(const struct cli *cli, const struct cli_input *input)
{
	if (!cli->baseline)
		return NULL;
	const bool is_total = !strcmp(cli->out.file, PD_TOTAL_NAME);
	const bool is_only_file =
		is_total ? count_checked(&cli->files) == 1 : !cli_is_one_of_many(cli, input);
	return pd_baseline_find(cli->baseline, cli->out.file, is_only_file);
}

struct pd_error *cli_require_whole_baseline(const struct cli *cli)
{
	if (!cli->baseline)
		return NULL;
	PD_FREE_VEC PD_VEC(struct pd_compared_file) files = { 0 };
	pd_vec_each(file, &cli->files) {
		if (!pd_vec_push(&files,
				 (struct pd_compared_file){ file->path, file->is_passed_over }))
			return pd_no_memory();
	}
	return files.count ? pd_baseline_require_whole(cli->baseline, files.items, files.count)
			   : NULL;
}

void cli_begin_report(struct cli *cli, const struct cli_input *input)
{
	const struct pd_out *out = &cli->out;
	if (!pd_is_for_people(out))
		return;
	const bool is_first = !cli->has_report;
	if (!is_first)
		pd_put_char(out->sink, '\n');
	cli->has_report = true;
	if (!out->file || cli->titled == out->file ||
	    !(cli_is_one_of_many(cli, input) || cli_has(cli->args, OPT_TOTAL)))
		return;
	cli->titled = out->file;
	/* The report on the total needs a title only if reports on single files came before it. */
	if (is_first && !strcmp(out->file, PD_TOTAL_NAME))
		return;
	pd_begin_heading(out, 4);
	pd_put_style(out, PD_BOLD);
	pd_put(out->sink, out->format == PD_TEXT ? "== " : "");
	pd_put_text(out, pd_bytes_of(out->file));
	pd_put_style(out, PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

struct pd_error *cli_refuse_archive(struct cli *cli, const struct cli_input *input,
				    const char *verb)
{
	if (cli->refused_archive == input->path)
		return NULL;
	cli->refused_archive = input->path;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: an archive cannot be %s; extract the member with ar x and name that",
		input->path, verb);
}

struct pd_error *cli_listing(const struct cli *cli, struct cli_input *input,
			     struct pd_probe_tables *tables, struct pd_listing *ret)
{
	*ret = (struct pd_listing){
		.filter = input->filter,
		.source = input->source,
		.coverage = input->coverage,
		.jobs = cli->binary_options.jobs,
	};
	PD_TRY(pd_probe_tables_open(input->binary, tables));
	ret->probes = &tables->probes;
	if (input->source)
		input->source->probes = ret->probes;
	ret->names = &tables->names;
	return NULL;
}
