#include "pgo/samples/read.h"

#include "pgo/perf/read.h"
#include "pgo/samples/checks.h"
#include "pgo/samples/events.h"

/* What several recordings share. */
struct total {
	struct pd_binary *binary;
	const struct pd_sample_options *options;
	struct pd_samples *samples;
	struct pd_sums sums;
	struct pd_identity identity;
	bool is_of_several;
	bool has_branches;
	char *first_path; /* of the first recording with samples that were used */
	char *event;	  /* the first event that had samples in the binary */
};

static void total_deinit(struct total *total)
{
	pd_sums_deinit(&total->sums);
	pd_samples_destroy(total->samples);
	pd_identity_deinit(&total->identity);
	free(total->first_path);
	free(total->event);
}

static struct pd_error *start(struct total *total)
{
	if (!(total->samples = calloc(1, sizeof(*total->samples))))
		return pd_no_memory();
	PD_TRY(pd_instructions_init(total->binary, &total->samples->code));
	total->sums = pd_sums_into(total->samples);
	if (total->sums.out_of_memory)
		return pd_no_memory();
	return pd_identity_init(pd_binary_elf(total->binary), total->options->mapped_as,
				&total->identity);
}

/* Recordings add up only if they have the same kind of event, and all or none have branches. */
static struct pd_error *require_alike(struct total *total, const struct pd_counter *counter)
{
	const struct pd_bytes event = pd_counted_event(counter);
	if (event.size && total->event &&
	    !pd_bytes_equal(pd_event_kind(event), pd_event_kind(pd_bytes_of(total->event))))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: its event %.*s and the event %s of an earlier recording are unlike, and cannot be unsymbolized; choose one with --event",
			counter->recording.path, PD_BYTES_ARG(event), total->event);
	if (event.size && !total->event &&
	    !(total->event = strndup((const char *)event.data, event.size)))
		return pd_no_memory();
	const bool has_hits_only = counter->hits && !counter->summary.branches;
	if (total->first_path && (total->has_branches ? has_hits_only : counter->has_branches))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: samples with branch records and samples without cannot be summed, and %s has the other kind; give only one kind",
			counter->recording.path, total->first_path);
	if (!total->first_path && counter->summary.used) {
		total->has_branches = counter->has_branches;
		if (!(total->first_path = strdup(counter->recording.path)))
			return pd_no_memory();
	}
	return NULL;
}

static void add_summary(struct pd_sample_summary *total, const struct pd_sample_summary *part)
{
	pd_saturating_add(&total->used, part->used);
	for (enum pd_drop_reason drop = 0; drop < PD_DROP_COUNT; drop++)
		pd_saturating_add(&total->dropped[drop], part->dropped[drop]);
	pd_saturating_add(&total->with_stacks, part->with_stacks);
	pd_saturating_add(&total->branches, part->branches);
	pd_saturating_add(&total->mismatches, part->mismatches);
	pd_saturating_add(&total->broken_runs, part->broken_runs);
	pd_saturating_add(&total->nanoseconds, part->nanoseconds);
	total->is_unsymbolized |= part->is_unsymbolized;
}

static struct pd_error *add_recording(struct total *total, struct pd_lines *input)
{
	const struct pd_binary_options *options = pd_binary_options(total->binary);
	PD_SCOPED(pd_counter) counter = {
		.sums = &total->sums,
		.options = total->options,
		.identity = &total->identity,
		.recording = { .reporter = options->reporter, .jobs = options->jobs },
		.has_branches = total->has_branches,
	};
	PD_TRY(pd_counter_start(&counter));
	PD_TRY(pd_recording_read(&counter.recording, input));
	PD_TRY(pd_counter_finish(&counter));
	PD_AUTO(pd_error) *unusable = pd_explain_no_samples(&counter);
	PD_TRY(pd_refuse_wrong_samples(&counter));
	PD_TRY(require_alike(total, &counter));
	/*
	 * One of several recordings may have missed the program, which deserves only a warning. If
	 * some of its samples are in the sums already, though, they cannot be taken out again.
	 */
	if (unusable && (!total->is_of_several || counter.summary.used ||
			 pd_error_kind(unusable) == PD_ERROR_SYSTEM))
		return PD_TAKE(unusable);
	if (unusable)
		pd_warn(options->reporter, "%s", pd_error_message(unusable));
	pd_warn_of_weak_samples(&counter);
	add_summary(&total->samples->summary, &counter.summary);
	return NULL;
}

static struct pd_error *finish(struct total *total, struct pd_samples **ret)
{
	const char *binary = pd_binary_elf(total->binary)->path;
	PD_TRY(pd_sums_finish(&total->sums));
	if (!total->first_path)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: none of the recordings has a sample that can be counted on it",
			binary);
	if (total->has_branches && !total->samples->runs.count)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: no sample can be counted on %s: no two branches in a row are in its code; record while it runs, with perf record -b",
			total->first_path, binary);
	*ret = PD_TAKE(total->samples);
	return NULL;
}

struct pd_error *pd_samples_read(struct pd_binary *binary, const char *const *paths, size_t count,
				 const struct pd_sample_options *options, struct pd_samples **ret)
{
	PD_SCOPED(total) total = { .binary = binary,
				   .options = options,
				   .is_of_several = count > 1 };
	PD_TRY(start(&total));
	for (size_t i = 0; i < count; i++) {
		PD_SCOPED(pd_lines) input = { 0 };
		PD_TRY(pd_lines_open(paths[i], &input));
		PD_TRY(add_recording(&total, &input));
	}
	return finish(&total, ret);
}

struct pd_error *pd_samples_read_from(struct pd_binary *binary, struct pd_lines *input,
				      const struct pd_sample_options *options,
				      struct pd_samples **ret)
{
	PD_SCOPED(total) total = { .binary = binary, .options = options };
	PD_TRY(start(&total));
	PD_TRY(add_recording(&total, input));
	return finish(&total, ret);
}
