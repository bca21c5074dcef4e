#include "pgo/samples/checks.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "base/sink.h"
#include "pgo/samples/no_samples.h"

#define WITH_BUILD_IDS "record with perf record --buildid-mmap"

static bool is_over_limit(uint64_t part, uint64_t whole)
{
	return (pd_u128)part * 100 > (pd_u128)whole * PD_MAX_MISMATCH_PERCENT;
}

static const struct pd_sampled_binary *binary_at(const struct pd_counter *counter, uint32_t number)
{
	return &counter->binaries->list.items[number];
}

static const struct pd_recorded_file *bare_of(const struct pd_counter *counter,
					      const struct pd_recorded_file *file)
{
	return &counter->binaries->files.items[file->bare];
}

/* The weakest evidence on which a file of the recording is counted on a binary, if any is. */
static enum pd_file_evidence weakest_evidence(const struct pd_counter *counter, uint32_t binary)
{
	enum pd_file_evidence weakest = PD_FILE_NOT_FOUND;
	pd_each_recorded_file(file, counter) {
		if (file->counted == binary && (!weakest || file->evidence < weakest))
			weakest = file->evidence;
	}
	return weakest;
}

/* Refuses to sum several files on one binary, and lists them. `file` is one of them. */
static struct pd_error *refuse_inodes(const struct pd_counter *counter,
				      const struct pd_recorded_file *file)
{
	PD_SCOPED(pd_sink) list = { 0 };
	size_t shown = 0;
	pd_each_recorded_file(other, counter) {
		if (other->bare != file->bare || !other->mapping.size ||
		    shown == PD_MAX_SHOWN_CHOICES)
			continue;
		pd_put_format(&list, "%s%" PRIu64 " (%" PRIu64 " sample%s", shown++ ? ", " : "",
			      other->inode.number, other->samples, pd_plural(other->samples));
		if (other->samples && other->pid != PD_NO_PID)
			pd_put_format(&list, ", as in process %" PRIu32, other->pid);
		pd_put_char(&list, ')');
	}
	return list.error
		       ? pd_no_memory()
		       : pd_error_create(
				 PD_ERROR_REFUSED,
				 "%s: several files ran as %s, and the recording cannot tell which are this build: the inodes %.*s; choose with --inode or --pid, or " WITH_BUILD_IDS,
				 counter->recording.path, file->path,
				 PD_BYTES_ARG(pd_sink_bytes(&list)));
}

static struct pd_error *refuse_other_build(const struct pd_counter *counter,
					   const struct pd_recorded_file *file, uint32_t number)
{
	const struct pd_sampled_binary *binary = binary_at(counter, number);
	if (!file->has_mapped_id && bare_of(counter, file)->has_several_inodes)
		return refuse_inodes(counter, file);
	if (!file->build_id.size || !binary->build_id.size)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: no sample can be counted on %s: the samples are of another build, since %s ran and has other code; give the build that ran",
			counter->recording.path, binary->path, file->path);
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: no sample can be counted on %s: it has the build ID %s, and the samples are of another build: %s had %s; give the build that ran",
		counter->recording.path, binary->path, pd_build_id_text(&binary->build_id).digits,
		file->path, pd_build_id_text(&file->build_id).digits);
}

/*
 * Refuses samples of another build of a binary. They are accepted if the recording also has the
 * right build, since it has then told the two apart.
 */
static struct pd_error *refuse_other_builds(const struct pd_counter *counter)
{
	PD_FREE bool *has_run = pd_alloc_array(counter->binaries->list.count, sizeof(*has_run));
	if (!has_run)
		return pd_no_memory();
	pd_each_recorded_file(file, counter) {
		if (file->counted == PD_NONE)
			continue;
		has_run[file->counted] = true;
		/* A pipe may list a build ID only after the samples that were counted by name. */
		const struct pd_build_id *id = &binary_at(counter, file->counted)->build_id;
		if (file->evidence < PD_FILE_LISTED_ID && file->build_id.size && id->size &&
		    !pd_is_same_build_id(&file->build_id, id))
			return refuse_other_build(counter, file, file->counted);
	}
	pd_each_recorded_file(file, counter) {
		if (file->namesake != PD_NONE && !has_run[file->namesake] &&
		    (file->samples || !counter->summary.used))
			return refuse_other_build(counter, file, file->namesake);
	}
	return NULL;
}

/* Refuses two files that both have samples on one binary, unless each is known to be that build. */
static struct pd_error *compare_files(const struct pd_counter *counter,
				      const struct pd_recorded_file *a,
				      const struct pd_recorded_file *b)
{
	const enum pd_file_evidence weaker = PD_MIN(a->evidence, b->evidence);
	if (a->bare == b->bare)
		return weaker < PD_FILE_CHOSEN && pd_are_other_inodes(a->inode, b->inode)
			       ? refuse_inodes(counter, a)
			       : NULL;
	const bool is_one_file =
		a->inode.number && b->inode.number && !pd_are_other_inodes(a->inode, b->inode);
	if (weaker >= PD_FILE_LISTED_ID || is_one_file || !a->mapping.size || !b->mapping.size)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: both %s and %s ran, and the recording has no build ID to tell which is %s; choose with --mapped-as=PATH or --inode, or " WITH_BUILD_IDS,
		counter->recording.path, a->path, b->path, binary_at(counter, a->counted)->path);
}

/* Refuses samples in a file that may not be the given build, where the recording cannot tell. */
static struct pd_error *refuse_unconfirmed_files(const struct pd_counter *counter)
{
	/* For each binary, the sampled file with the weakest evidence. */
	PD_FREE const struct pd_recorded_file **weakest =
		pd_alloc_array(counter->binaries->list.count, sizeof(void *));
	if (!weakest)
		return pd_no_memory();
	pd_each_recorded_file(file, counter) {
		if (file->counted == PD_NONE || !file->samples)
			continue;
		if (file->evidence < PD_FILE_CHOSEN && bare_of(counter, file)->has_several_inodes &&
		    !counter->binaries->options->pids)
			return refuse_inodes(counter, file);
		/* Branch records would not fit another build, but timer samples may. */
		if (file->evidence == PD_FILE_REPLACED && !counter->totals->has_branches)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: %s was written after it ran, and the recording has no build ID to show that it is the same build; if it is, add --inode=%" PRIu64
				", and otherwise give the build that ran",
				counter->recording.path, file->path, file->inode.number);
		const struct pd_recorded_file **other = &weakest[file->counted];
		if (*other)
			PD_TRY(compare_files(counter, *other, file));
		if (!*other || file->evidence < (*other)->evidence)
			*other = file;
	}
	return NULL;
}

uint32_t pd_counted_event(const struct pd_counter *counter)
{
	for (uint32_t i = 0; i < counter->events.count; i++) {
		if (counter->events.items[i].in_binary)
			return i;
	}
	return PD_NONE;
}

static struct pd_error *refuse_unlike_samples(const struct pd_counter *counter)
{
	const struct pd_recorded_name *names = counter->recording.events.items;
	const uint32_t first = pd_counted_event(counter);
	for (size_t i = first; i < counter->events.count; i++) {
		if (counter->events.items[i].in_binary &&
		    !pd_bytes_equal(pd_event_kind(names[first].text), pd_event_kind(names[i].text)))
			return pd_refuse_with_events(
				counter, "it has samples of unlike events, which cannot be summed");
	}
	if (first != PD_NONE && counter->recording.has_hardware_trace &&
	    !counter->binaries->options->event)
		return pd_refuse_with_events(
			counter,
			"beside its samples it holds a hardware trace, which would be left out; " PD_DECODE_TRACE
			", or use the samples alone");
	const struct pd_totals *totals = counter->totals;
	if (totals->lacks_periods && totals->least_period != totals->greatest_period)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: samples without a period cannot be weighed against others whose periods vary; give perf.data, or the text of " PD_PERF_SCRIPT,
			counter->recording.path);
	return NULL;
}

/* How much of the recording contradicts a binary's instructions: `count` of `among` `what`. */
struct mismatches {
	uint64_t count, among;
	const char *what;
};

static struct mismatches mismatches_of(const struct pd_counter *counter,
				       const struct pd_binary_part *part)
{
	const struct pd_sample_summary *summary = &part->summary;
	if (counter->totals->has_branches)
		return (struct mismatches){ summary->mismatches, summary->branches,
					    summary->is_unsymbolized ? "counts" : "branches" };
	return (struct mismatches){ summary->dropped[PD_DROP_MISMATCH], part->hits, "samples" };
}

/*
 * Whether all that was counted is of this very build. Mismatches then come from code that is
 * patched as it runs, as the kernel's is.
 */
static bool is_proven_build(const struct pd_counter *counter, uint32_t binary)
{
	const enum pd_file_evidence evidence = weakest_evidence(counter, binary);
	return evidence >= PD_FILE_LISTED_ID && evidence != PD_FILE_CHOSEN &&
	       !counter->locator.remapped;
}

static struct pd_error *refuse_mismatches(const struct pd_counter *counter)
{
	pd_each_tally(tally, counter->totals) {
		const uint32_t binary = (*tally)->sums.samples->number;
		const struct mismatches mismatches = mismatches_of(counter, &(*tally)->part);
		if (is_over_limit(mismatches.count, mismatches.among) &&
		    (mismatches.count > mismatches.among / 2 || !is_proven_build(counter, binary)))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: %" PRIu64 " of %" PRIu64
				" %s do not fit the instructions of %s, so the samples are of another build; give the very file that ran",
				counter->recording.path, mismatches.count, mismatches.among,
				mismatches.what, binary_at(counter, binary)->path);
	}
	return NULL;
}

struct pd_error *pd_refuse_wrong_samples(const struct pd_counter *counter)
{
	PD_TRY(refuse_other_builds(counter));
	PD_TRY(refuse_unconfirmed_files(counter));
	PD_TRY(refuse_unlike_samples(counter));
	const bool has_branches = counter->totals->has_branches;
	if (counter->locator.has_guessed)
		return pd_refuse_recording(
			counter,
			"two processes had different files at the same addresses, and the samples do not say which process they are of; give perf.data, or the text of " PD_PERF_SCRIPT
			"%s --show-task-events",
			has_branches ? ",brstack" : "");
	if (is_over_limit(counter->addresses.bare_offsets, counter->summary.with_stacks) &&
	    (!has_branches || counter->binaries->options->stacks != PD_IGNORE_STACKS))
		return pd_refuse_recording(
			counter,
			"this perf prints the frames of call stacks as offsets, and the text does not say in which file; give perf.data, or the text of " PD_PERF_SCRIPT
			"%s --no-inline",
			has_branches ? ",brstack" : "");
	return refuse_mismatches(counter);
}

static void remark_on_binary(const struct pd_counter *counter, const struct pd_tally *tally)
{
	const struct pd_recording *recording = &counter->recording;
	const uint32_t binary = tally->sums.samples->number;
	const char *path = binary_at(counter, binary)->path;
	const struct mismatches mismatches = mismatches_of(counter, &tally->part);
	if (mismatches.count)
		pd_warn(recording->remarks,
			"%s: left out %" PRIu64 " of %" PRIu64
			" %s, which do not fit the instructions of %s%s",
			recording->path, mismatches.count, mismatches.among, mismatches.what, path,
			is_proven_build(counter, binary)
				? "; it is the build that ran, so its code may have been patched as it ran"
				: "");
	/*
	 * If the branch records fit the instructions, no other evidence is needed that this is the
	 * right build.
	 */
	if (tally->part.summary.used && !counter->totals->has_branches &&
	    weakest_evidence(counter, binary) < PD_FILE_LISTED_ID)
		pd_warn(recording->remarks,
			"%s: it has no build ID for %s, which is taken for the build that ran by its name and instructions alone",
			recording->path, path);
}

void pd_remark_on_samples(const struct pd_counter *counter)
{
	const struct pd_recording *recording = &counter->recording;
	pd_each_tally(tally, counter->totals)
		remark_on_binary(counter, *tally);
	if (counter->locator.remapped)
		pd_warn(recording->remarks,
			"%s: anonymous memory took the place of code, as for huge pages; its samples are counted as that code's",
			recording->path);
	if (recording->has_filtered_branches)
		pd_warn(recording->remarks,
			"%s: only some kinds of branch were recorded, so just the sampled addresses are used; record with -b, or -j any",
			recording->path);
}
