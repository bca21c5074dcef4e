#include "pgo/samples/read.h"

#include "pgo/perf/read.h"
#include "pgo/samples/checks.h"
#include "pgo/samples/no_samples.h"

/* What several recordings share. */
struct reader {
	struct pd_totals totals;
	bool is_of_several;
	const char *first_path; /* of the first recording with samples that were used */
	bool has_branches;	/* whether that recording had branch records */
	enum pd_quantity quantity;
};

static void reader_deinit(struct reader *reader)
{
	pd_totals_deinit(&reader->totals);
}

static struct pd_error *require_alike_events(struct reader *reader,
					     const struct pd_counter *counter)
{
	struct pd_binaries *binaries = counter->binaries;
	const uint32_t event = pd_counted_event(counter);
	if (event == PD_NONE)
		return NULL;
	const struct pd_bytes name = counter->recording.events.items[event].text;
	if (!binaries->event) {
		reader->quantity = counter->events.items[event].quantity;
		binaries->event = (const char *)pd_arena_copy(&binaries->text, name).data;
		return binaries->event ? NULL : pd_no_memory();
	}
	if (pd_bytes_equal(pd_event_kind(name), pd_event_kind(pd_bytes_of(binaries->event))))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: its event %.*s and the event %s of an earlier recording are unlike, and cannot be summed; choose one with --event",
		counter->recording.path, PD_BYTES_ARG(name), binaries->event);
}

/*
 * Refuses unlike recordings. Recordings add up only if they have the same kind of event, and all or
 * none have branches.
 */
static struct pd_error *require_alike(struct reader *reader, const struct pd_counter *counter)
{
	PD_TRY(require_alike_events(reader, counter));
	const bool has_branches = reader->totals.has_branches;
	const bool has_hits_only = counter->hits && !counter->summary.used;
	if (reader->first_path && (reader->has_branches ? has_hits_only : has_branches))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: samples with branch records and samples without cannot be summed, and %s has the other kind; give only one kind",
			counter->recording.path, reader->first_path);
	if (reader->first_path || !counter->summary.used)
		return NULL;
	reader->has_branches = has_branches;
	const struct pd_bytes path = pd_bytes_of(counter->recording.path);
	reader->first_path = (const char *)pd_arena_copy(&counter->binaries->text, path).data;
	return reader->first_path ? NULL : pd_no_memory();
}

static struct pd_error *add_recording(struct reader *reader, struct pd_lines *input)
{
	struct pd_binaries *binaries = reader->totals.binaries;
	PD_SCOPED(pd_counter) counter = { .totals = &reader->totals };
	PD_TRY(pd_counter_start(&counter));
	PD_TRY(pd_recording_read(&counter.recording, input));
	PD_TRY(pd_counter_finish(&counter));
	PD_TRY(pd_refuse_wrong_samples(&counter));
	PD_TRY(require_alike(reader, &counter));
	PD_AUTO(pd_error) *unusable = pd_explain_no_samples(&counter);
	if (unusable && (!reader->is_of_several || !pd_has_missed_the_binaries(&counter) ||
			 pd_error_kind(unusable) == PD_ERROR_SYSTEM))
		return PD_TAKE(unusable);
	if (unusable)
		pd_warn(binaries->options->remarks, "%s", pd_error_message(unusable));
	pd_remark_on_samples(&counter);
	pd_add_summary(&binaries->summary, &counter.summary);
	pd_each_tally(tally, &reader->totals)
		pd_add_summary(&(*tally)->sums.samples->summary, &(*tally)->part.summary);
	return NULL;
}

static struct pd_error *finish(struct reader *reader)
{
	const struct pd_totals *totals = &reader->totals;
	struct pd_binaries *binaries = totals->binaries;
	binaries->summary.quantity = reader->quantity;
	if (binaries->options->scope == PD_COUNT_NONE)
		return NULL;
	if (!reader->first_path)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"none of the recordings has a sample that can be counted on %s",
			pd_counted_binaries_text(binaries));
	if (totals->lacks_periods && totals->greatest_period)
		pd_warn(binaries->options->remarks,
			"some samples have no period, and are taken to have that of the others; " PD_PERF_SCRIPT
			" prints it");
	bool has_runs = false;
	pd_each_tally(tally, totals) {
		struct pd_samples *samples = (*tally)->sums.samples;
		PD_TRY(pd_sums_finish(&(*tally)->sums));
		pd_samples_rescale(samples, binaries->summary.used, totals->weight);
		if (!pd_samples_place_hits(samples))
			return pd_no_memory();
		samples->summary.quantity = reader->quantity;
		has_runs |= samples->runs.count != 0;
	}
	if (totals->has_branches && !has_runs)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: no sample can be counted on %s: no two branches in a row are in its code; record while it runs, with perf record -b",
			reader->first_path, pd_counted_binaries_text(binaries));
	return NULL;
}

struct pd_error *pd_samples_read(struct pd_binaries *binaries, const char *const *paths,
				 size_t count)
{
	PD_SCOPED(reader) reader = { .totals.binaries = binaries, .is_of_several = count > 1 };
	for (size_t i = 0; i < count; i++) {
		PD_SCOPED(pd_lines) input = { 0 };
		PD_TRY(pd_lines_open(paths[i], &input));
		PD_TRY(add_recording(&reader, &input));
	}
	return finish(&reader);
}

struct pd_error *pd_samples_read_from(struct pd_binaries *binaries, struct pd_lines *input)
{
	PD_SCOPED(reader) reader = { .totals.binaries = binaries };
	PD_TRY(add_recording(&reader, input));
	return finish(&reader);
}
