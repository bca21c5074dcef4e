#include "cli/sample_summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "pgo/samples/unprobed.h"

/* Fewer samples with branch records draw a note. For timer samples, the estimate decides that. */
#define FEW_SAMPLES 100

static void note_unprobed(struct cli *cli, const char *title, uint64_t used,
			  const struct pd_unprobed *unprobed)
{
	const char *lack = unprobed->is_by_lines ? "DWARF" : "probes";
	const struct pd_bytes name = unprobed->hottest ? unprobed->hottest->name : pd_bytes_of("");
	if (unprobed->samples)
		cli_note(cli, "%s: %" PRIu64 " of those used fell in code without %s%s%.*s", title,
			 unprobed->samples, lack, name.size ? ", most in " : "",
			 PD_BYTES_ARG(name));
	if (unprobed->samples > used / 2)
		pd_warn(&cli->reporter,
			"%s: most samples fell in code without %s, which a profile leaves out; compile that code with -g -fpseudo-probe-for-profiling too",
			title, lack);
}

struct pd_error *cli_summarize_samples(struct cli *cli, struct pd_binary *binary,
				       const char *const *paths, size_t count,
				       const struct pd_samples *samples)
{
	const struct pd_sample_summary *summary = &samples->summary;
	char several[48];
	snprintf(several, sizeof(several), "%zu recordings", count);
	const char *title = count > 1 ? several : strcmp(paths[0], "-") ? paths[0] : "(stdin)";
	cli_note(cli, "%s: %" PRIu64 " %s%s used, %" PRIu64 " dropped", title, summary->used,
		 summary->is_unsymbolized ? "summed line" : "sample", pd_plural(summary->used),
		 pd_dropped_samples(summary));
	struct pd_unprobed unprobed;
	PD_TRY(pd_find_unprobed(binary, samples, &unprobed));
	note_unprobed(cli, title, summary->used, &unprobed);
	for (enum pd_drop_reason drop = 0; drop < PD_DROP_COUNT; drop++) {
		if (summary->dropped[drop])
			cli_note(cli, "%s: dropped %" PRIu64 " %s", title, summary->dropped[drop],
				 pd_drop_reason_text(drop));
	}
	if (summary->broken_runs)
		cli_note(cli,
			 "%s: left out %" PRIu64
			 " range%s between branches that cannot follow one another",
			 title, summary->broken_runs, pd_plural(summary->broken_runs));
	if (summary->has_open_calls && !summary->with_stacks)
		cli_note(
			cli,
			"%s: without call stacks, indirect calls get no targets; perf record -g measures them",
			title);
	if (!samples->hits.count && !summary->is_unsymbolized && summary->used < FEW_SAMPLES)
		cli_note(
			cli,
			"%s: so few samples give a thin profile; record for longer, or raise perf's -F",
			title);
	return NULL;
}
