#include "cli/sample_summary.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "object/names/rust.h"
#include "pgo/generate/rustc.h"
#include "pgo/samples/listing.h"
#include "pgo/samples/unprobed.h"

/*
 * With fewer samples that have branch records, a note is printed. For timer samples, the estimate
 * has its own limit.
 */
#define FEW_SAMPLES 100

static const char *advice_on(const struct pd_unprobed *unprobed)
{
#define COMPILE_WITH "; to have it in a profile, compile it with "
	if (!unprobed->hottest || !pd_is_rust_name(unprobed->hottest->name))
		return COMPILE_WITH "-g -fpseudo-probe-for-profiling";
	return unprobed->is_by_lines ? COMPILE_WITH PD_RUSTC_DEBUG_FLAGS
				     : COMPILE_WITH PD_RUSTC_PROBE_FLAGS;
}

/*
 * Says where a binary's samples were used, and how many of them are in code that a profile cannot
 * describe.
 */
static struct pd_error *note_binary(struct cli *cli, const char *title,
				    const struct pd_binaries *binaries,
				    const struct pd_sampled_binary *entry)
{
	const struct pd_sample_summary *summary = &entry->samples->summary;
	if (binaries->given != 1)
		cli_note(cli, "%s:   %" PRIu64 " in %s", title, summary->used, entry->path);
	struct pd_unprobed unprobed;
	PD_TRY(pd_find_unprobed(entry->binary, entry->samples, &unprobed));
	const struct pd_bytes name = unprobed.hottest ? unprobed.hottest->name : pd_bytes_of("");
	if (unprobed.samples)
		cli_note(cli, "%s: %s%" PRIu64 " of those%s fell in code without %s%s%.*s%s", title,
			 binaries->given == 1 ? "" : "    ", unprobed.samples,
			 binaries->given == 1 ? " used" : "",
			 unprobed.is_by_lines ? "DWARF" : "probes", name.size ? ", most in " : "",
			 PD_BYTES_ARG(name),
			 unprobed.samples > summary->used / 2 ? advice_on(&unprobed) : "");
	return NULL;
}

/* Names the files whose samples were left out: the first few, and any that could have been used. */
static struct pd_error *note_left_out(struct cli *cli, const char *title,
				      struct pd_binaries *binaries)
{
	PD_SCOPED(pd_file_listing) listing = { 0 };
	PD_TRY(pd_list_files(binaries, &listing));
	uint64_t shown = 0, others = 0, other_samples = 0;
	pd_vec_each(listed, &listing.files) {
		if (!listed->left_out)
			continue;
		if (listed->file == PD_NONE) {
			cli_note(cli,
				 "%s:   %" PRIu64
				 " at addresses where no file is known to be mapped",
				 title, listed->left_out);
			continue;
		}
		if (shown < PD_MAX_SHOWN_CHOICES)
			PD_TRY(pd_binaries_find(binaries, listed->file));
		const struct pd_recorded_file *file = &binaries->files.items[listed->file];
		const bool is_of_note = file->namesake != PD_NONE ||
					(file->binary != PD_NONE && file->counted == PD_NONE &&
					 binaries->list.items[file->binary].has_probes);
		if (shown++ < PD_MAX_SHOWN_CHOICES || is_of_note) {
			cli_note(cli, "%s:   %" PRIu64 " in %s, %s", title, listed->left_out,
				 file->path, pd_why_left_out(binaries, file));
		} else {
			others++;
			pd_saturating_add(&other_samples, listed->left_out);
		}
	}
	if (others)
		cli_note(cli,
			 "%s:   %" PRIu64 " in %" PRIu64
			 " more; --samples without FILE or action lists them all",
			 title, other_samples, others);
	return NULL;
}

static struct pd_error *note_dropped(struct cli *cli, const char *title,
				     struct pd_binaries *binaries)
{
	const uint64_t *dropped = binaries->summary.dropped;
	for (enum pd_drop_reason drop = 0; drop < PD_DROP_COUNT; drop++) {
		if (dropped[drop])
			cli_note(cli, "%s: dropped %" PRIu64 " %s", title, dropped[drop],
				 pd_drop_reason_text(drop));
		if (drop == PD_DROP_OTHER_BUILD)
			PD_TRY(note_left_out(cli, title, binaries));
	}
	return NULL;
}

struct pd_error *cli_summarize_samples(struct cli *cli, const char *title,
				       struct pd_binaries *binaries)
{
	const struct pd_sample_summary *summary = &binaries->summary;
	if (cli_has(cli->args, OPT_QUIET))
		return NULL;
	cli_note(cli, "%s: %" PRIu64 " %s%s used, %" PRIu64 " dropped", title, summary->used,
		 summary->is_unsymbolized ? "summed line" : "sample", pd_plural(summary->used),
		 pd_dropped_samples(summary));
	bool has_open_calls = false, has_hits = false, has_callchains = summary->with_stacks;
	pd_each_sampled(entry, binaries) {
		PD_TRY(note_binary(cli, title, binaries, entry));
		has_open_calls |= entry->samples->summary.has_open_calls;
		has_hits |= entry->samples->hits.count != 0;
		has_callchains |= entry->samples->summary.has_callchains;
	}
	PD_TRY(note_dropped(cli, title, binaries));
	pd_vec_each(entry, &binaries->list) {
		if (entry->is_named && !(entry->samples && entry->samples->summary.used))
			cli_note(cli, "%s: no sample is counted on %s, which %s", title,
				 entry->path, entry->is_counted ? "has none" : "has no probes");
	}
	if (summary->broken_runs)
		cli_note(cli,
			 "%s: left out %" PRIu64
			 " range%s between branches that cannot follow one another",
			 title, summary->broken_runs, pd_plural(summary->broken_runs));
	if (has_open_calls && !has_callchains)
		cli_note(
			cli,
			"%s: without call stacks, indirect calls get no targets; perf record -g measures them",
			title);
	if (!has_hits && !summary->is_unsymbolized && summary->used < FEW_SAMPLES)
		cli_note(
			cli,
			"%s: so few samples give a thin profile; record for longer, or raise perf's -F",
			title);
	return NULL;
}
