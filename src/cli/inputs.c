/* From a path to the commands' hooks, and what the commands need of an input. */
#include "cli/inputs.h"

#include "lookup/filter.h"
#include "object/elf/input.h"

/* An archive lacks something only if all its members do, so their "no" waits for the end. */
struct absence {
	struct pd_error *first;
	bool is_disproved;
};

struct visit {
	struct cli *cli;
	struct cli_jobs *jobs;
	struct pd_input input;
	bool is_partial;	  /* a member could not be read */
	struct absence *absences; /* one for each job, then one for each --function */
};

static void settle(struct visit *visit, size_t asker, struct pd_error *error)
{
	struct absence *absence = &visit->absences[asker];
	if (!error || pd_error_kind(error) != PD_ERROR_ABSENT || !visit->input.is_archive) {
		absence->is_disproved = true;
		cli_report(visit->cli, error);
	} else if (absence->first) {
		pd_error_destroy(error);
	} else {
		absence->first = error;
	}
}

static void run_jobs(struct visit *visit, struct cli_input *input)
{
	struct cli *cli = visit->cli;
	struct pd_error *error = NULL;
	cli_jobs_each(job, visit->jobs) {
		if (!error && job->role != CLI_UNUSED && job->command->attach)
			error = job->command->attach(cli, job->state, input);
	}
	cli_jobs_each(job, visit->jobs) {
		if (!error && job->role == CLI_ACTION && job->command->run)
			settle(visit, (size_t)(job - visit->jobs->items),
			       job->command->run(cli, job->state, input));
	}
	cli_report(cli, error);
	cli_warn_of_guess(cli, input);
	cli_jobs_each(job, visit->jobs) {
		if (job->role != CLI_UNUSED && job->command->detach)
			job->command->detach(job->state);
	}
}

/* A command that sums an archive up also needs the members that --function passes over. */
static void run_archive_jobs(struct visit *visit, struct cli_input *input)
{
	cli_jobs_each(job, visit->jobs) {
		if (job->role == CLI_ACTION && job->command->end_archive)
			cli_report(visit->cli, job->command->run(visit->cli, job->state, input));
	}
}

static struct pd_error *add_to_filter(const struct cli *cli, struct pd_filter *filter,
				      struct pd_binary *binary, const char *pattern)
{
	PD_TRY(pd_filter_add(filter, binary, pattern));
	return cli->reads_other_guids ? NULL : pd_filter_check_guid(binary, pattern);
}

static struct pd_error *visit_elf(struct visit *visit, struct pd_elf *elf)
{
	struct cli *cli = visit->cli;
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_binary_create(elf, &cli->binary_options, &binary));
	PD_SCOPED(pd_filter) filter = { 0 };
	for (size_t i = 0; i < cli->functions.count; i++)
		settle(visit, visit->jobs->count + i,
		       add_to_filter(cli, &filter, binary, cli->functions.items[i]));
	struct cli_input input = {
		.path = visit->input.path,
		.fd = visit->input.mapping.fd,
		.is_member = visit->input.is_archive,
		.binary = binary,
		.filter = cli->functions.count ? &filter : NULL,
	};
	cli->out.file = elf->path;
	if (!input.is_member || !input.filter || filter.guids.count)
		run_jobs(visit, &input);
	else
		run_archive_jobs(visit, &input);
	cli->out.file = cli->titled = NULL;
	return NULL;
}

static struct pd_error *visit_members(struct visit *visit)
{
	bool is_empty = true;
	while (!visit->cli->out.sink->error) {
		struct pd_elf *elf = NULL;
		struct pd_error *error = pd_input_next(&visit->input, &elf);
		if (!error && !elf)
			break;
		error = error ? error : visit_elf(visit, elf);
		visit->is_partial |= error != NULL;
		cli_report(visit->cli, error);
		is_empty = false;
	}
	if (is_empty && !visit->cli->out.sink->error)
		return pd_error_create(PD_ERROR_ABSENT, "%s: the archive has no members",
				       visit->input.path);
	return NULL;
}

static void end_archive(struct visit *visit)
{
	struct cli *cli = visit->cli;
	cli->out.file = visit->input.path;
	cli_jobs_each(job, visit->jobs) {
		if (job->role == CLI_ACTION && job->command->end_archive && !cli->out.sink->error)
			cli_report(cli,
				   job->command->end_archive(cli, job->state, visit->is_partial));
	}
	cli->out.file = cli->titled = NULL;
}

void cli_run_path(struct cli *cli, struct cli_jobs *jobs, const char *path)
{
	const size_t askers = jobs->count + cli->functions.count;
	PD_FREE struct absence *absences = pd_alloc_array(askers, sizeof(*absences));
	struct visit visit = { .cli = cli, .jobs = jobs, .absences = absences };
	struct pd_error *error = absences ? pd_input_open(path, &visit.input) : pd_no_memory();
	cli_report(cli, error ? error : visit_members(&visit));
	if (visit.input.is_archive)
		end_archive(&visit);
	for (size_t i = 0; absences && i < askers; i++) {
		if (absences[i].is_disproved)
			pd_error_destroy(absences[i].first);
		else
			cli_report(cli, absences[i].first);
	}
	pd_input_deinit(&visit.input);
}

void cli_begin_report(struct cli *cli, const struct cli_input *input)
{
	const struct pd_out *out = &cli->out;
	if (out->format != PD_TEXT)
		return;
	if (cli->has_report)
		pd_put_char(out->sink, '\n');
	cli->has_report = true;
	const bool is_one_of_many =
		cli->files.count > 1 || cli->total || (input && input->is_member);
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

/* Even with --quiet: nothing else would tell a script that reads these formats. */
void cli_warn_of_guess(struct cli *cli, struct cli_input *input)
{
	if (!input->hides_guess || input->warned_of_guess)
		return;
	input->warned_of_guess = true;
	pd_warn(&cli->reporter,
		"%s: some of these probes are placed by a guess, which this format does not mark; add --show-placement to see which",
		cli->out.file);
}

struct pd_error *cli_listing(const struct cli *cli, struct cli_input *input,
			     struct pd_probe_tables *tables, struct pd_listing *ret)
{
	*ret = (struct pd_listing){
		.filter = input->filter,
		.source = input->source,
		.coverage = input->coverage,
		.hides_guess = &input->hides_guess,
		.jobs = cli->binary_options.jobs,
	};
	PD_TRY(pd_probe_tables_open(input->binary, tables));
	ret->probes = &tables->probes;
	if (input->source)
		input->source->probes = ret->probes;
	ret->names = &tables->names;
	return NULL;
}
