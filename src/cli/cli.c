/* The helpers of cli.h for reports and listings. Those for messages are in diagnostics.c. */
#include "cli/cli.h"

void cli_claim(const char **user, const char *option)
{
	if (*user)
		cli_bad_usage("%s and %s cannot share one standard input or -o; use a run for each",
			      *user, option);
	*user = option;
}

void cli_begin_report(struct cli *cli, const struct cli_input *input)
{
	const struct pd_out *out = &cli->out;
	if (out->format != PD_TEXT)
		return;
	if (cli->has_report)
		pd_put_char(out->sink, '\n');
	cli->has_report = true;
	const bool is_one_of_many = cli_files_are_many(&cli->files) ||
				    cli_has(cli->args, OPT_TOTAL) || (input && input->is_member);
	if (!is_one_of_many || !out->file || cli->titled == out->file)
		return;
	cli->titled = out->file;
	pd_put_style(out, PD_BOLD);
	pd_put(out->sink, "== ");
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
