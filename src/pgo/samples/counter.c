#include "pgo/samples/counter.h"

#include "pgo/samples/unsymbolized.h"

/* Stands in place of a reason to drop a sample, for one that is used. */
#define USED PD_DROP_COUNT

void pd_counter_deinit(struct pd_counter *counter)
{
	pd_recording_deinit(&counter->recording);
	pd_locator_deinit(&counter->locator);
	pd_vec_free(&counter->events);
	pd_addresses_deinit(&counter->addresses);
	pd_kernel_sample_deinit(&counter->unpatched);
}

void pd_totals_deinit(struct pd_totals *totals)
{
	pd_each_tally(tally, totals) {
		pd_sums_deinit(&(*tally)->sums);
		free(*tally);
	}
	pd_vec_free(&totals->tallies);
}

static void drop(struct pd_counter *counter, enum pd_drop_reason reason, uint64_t count)
{
	pd_saturating_add(&counter->summary.dropped[reason], count);
}

/* The counting state of a binary, which is made on first use. NULL when memory runs out. */
static struct pd_tally *tally_of(struct pd_totals *totals, uint32_t binary)
{
	while (totals->tallies.count <= binary) {
		if (!pd_vec_push(&totals->tallies, NULL))
			return NULL;
	}
	struct pd_tally **tally = &totals->tallies.items[binary];
	if (!*tally && (*tally = calloc(1, sizeof(**tally))))
		(*tally)->sums = pd_sums_into(totals->binaries->list.items[binary].samples);
	return *tally && !(*tally)->sums.out_of_memory ? *tally : NULL;
}

static void note_in_binary(struct pd_tally *tally, const struct pd_raw_sample *raw)
{
	struct pd_binary_part *part = &tally->part;
	part->summary.with_stacks += raw->has_stack;
	part->first_time = part->last_time ? PD_MIN(part->first_time, raw->time) : raw->time;
	part->last_time = PD_MAX(part->last_time, raw->time);
}

static enum pd_drop_reason use(struct pd_tally *tally, const struct pd_sample *sample)
{
	pd_saturating_add(&tally->part.summary.used, sample->repeat);
	return USED;
}

/* Counts a sample that has no branch records on one binary, or says why it does not. */
static enum pd_drop_reason count_hit(struct pd_counter *counter, struct pd_tally *tally,
				     const struct pd_raw_sample *raw)
{
	const struct pd_sample *sample = &counter->addresses.sample;
	const bool has_branches = counter->totals->has_branches;
	const bool is_mismatch = pd_locate_stack(&counter->addresses, tally->sums.samples);
	const uint32_t offset = sample->stack.items[0];
	const uint32_t context = raw->frame_count > 1 && !has_branches && !is_mismatch
					 ? pd_context_of_stack(&tally->sums, sample)
					 : 0;
	if (context)
		pd_note_outside_frames(&tally->sums, sample);
	if (raw->has_stack && !has_branches && !is_mismatch)
		pd_note_outside_callers(&tally->sums, sample);
	if (offset == PD_EXTERNAL && !is_mismatch) {
		/* The sample is not in the binary, but its stack shows that a call there ran. */
		if (context)
			pd_sums_hit(&tally->sums, context, PD_EXTERNAL, sample->weight);
		return PD_DROP_ELSEWHERE;
	}
	note_in_binary(tally, raw);
	pd_saturating_add(&tally->part.hits, raw->repeat);
	pd_saturating_add(&counter->hits, raw->repeat);
	if (has_branches)
		return PD_DROP_NO_BRANCHES;
	if (is_mismatch) {
		pd_saturating_add(&tally->part.summary.dropped[PD_DROP_MISMATCH], raw->repeat);
		return PD_DROP_MISMATCH;
	}
	if (!raw->has_stack && counter->binaries->options->stacks == PD_REQUIRE_STACKS)
		return PD_DROP_NO_STACK;
	pd_sums_hit(&tally->sums, context, offset, sample->weight);
	if (raw->is_precise ||
	    (raw->event != PD_NONE && counter->events.items[raw->event].is_precise))
		pd_saturating_add(&tally->part.summary.precise, raw->repeat);
	return use(tally, sample);
}

/* Branch records give exact counts, which cannot be added to hits. The first discards all hits. */
static void switch_to_branches(struct pd_counter *counter)
{
	struct pd_totals *totals = counter->totals;
	if (totals->has_branches)
		return;
	totals->has_branches = true;
	totals->weight = 0;
	pd_stacks_deinit(&counter->binaries->stacks);
	pd_each_tally(tally, totals) {
		pd_sums_forget_hits(&(*tally)->sums);
		(*tally)->part.summary = (struct pd_sample_summary){ 0 };
	}
	drop(counter, PD_DROP_NO_BRANCHES, counter->summary.used);
	counter->summary.used = counter->summary.with_stacks = 0;
}

static bool is_in_context(const struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	return raw->has_stack && counter->binaries->options->stacks != PD_IGNORE_STACKS;
}

/* Counts a sample that has branch records on one binary, or says why it does not. */
static enum pd_drop_reason count_branches(struct pd_counter *counter, struct pd_tally *tally,
					  const struct pd_raw_sample *raw)
{
	struct pd_sample *sample = &counter->addresses.sample;
	struct pd_samples *samples = tally->sums.samples;
	const size_t mismatches = pd_locate_branches(&counter->addresses, samples, raw);
	for (size_t i = 0; i < mismatches; i++)
		pd_saturating_add(&tally->part.summary.mismatches, raw->repeat);
	if (!sample->branches.count)
		return mismatches ? PD_DROP_MISMATCH : PD_DROP_ELSEWHERE;
	note_in_binary(tally, raw);
	if (is_in_context(counter, raw)) {
		pd_locate_stack(&counter->addresses, samples);
		if (pd_mark_at(&samples->code, sample->stack.items[0]) & PD_MARK_FRAMELESS)
			return PD_DROP_FRAMELESS;
		pd_count_in_context(&tally->sums, sample);
	} else if (counter->binaries->options->stacks == PD_REQUIRE_STACKS) {
		return PD_DROP_NO_STACK;
	} else {
		pd_count_flat(&tally->sums, sample);
	}
	const struct pd_branch newest = sample->branches.items[0];
	pd_sums_place(&tally->sums, newest.to ? newest.to : newest.from, sample->repeat);
	return use(tally, sample);
}

/*
 * Where some samples have no period, all must weigh the same. checks.c makes sure that the others
 * have had one period then.
 */
static uint64_t weight_of(struct pd_totals *totals, const struct pd_raw_sample *raw)
{
	if (!raw->period) {
		totals->lacks_periods = true;
		totals->ignores_periods |= !totals->greatest_period;
	} else if (raw->period != totals->greatest_period) {
		totals->least_period = totals->least_period
					       ? PD_MIN(totals->least_period, raw->period)
					       : raw->period;
		totals->greatest_period = PD_MAX(totals->greatest_period, raw->period);
	}
	const uint64_t period = totals->ignores_periods ? 1
				: raw->period		? raw->period
							: totals->greatest_period;
	return (uint64_t)PD_MIN((pd_u128)raw->repeat * period, UINT64_MAX);
}

/* Only samples of the kind that is counted show how the counts divide among the stacks. */
static bool keeps_stack(const struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	const struct pd_binaries *binaries = counter->binaries;
	return binaries->options->stacks != PD_IGNORE_STACKS && binaries->given != 1 &&
	       (raw->branch_count ? raw->has_stack : !counter->totals->has_branches);
}

/*
 * Records whether a sample was used or why it was dropped: in the summary, and for its file and its
 * event.
 */
static void record_outcome(struct pd_counter *counter, const struct pd_raw_sample *raw,
			   struct pd_recorded_file *file, enum pd_drop_reason fate)
{
	const uint64_t weight = counter->addresses.sample.weight;
	file->pid = raw->pid;
	pd_saturating_add(&file->samples, raw->repeat);
	pd_saturating_add(&file->weight, weight);
	const bool is_in_binary = fate != PD_DROP_ELSEWHERE;
	if (raw->event != PD_NONE &&
	    (is_in_binary || counter->binaries->options->scope == PD_COUNT_NONE))
		pd_saturating_add(&counter->events.items[raw->event].in_binary, raw->repeat);
	counter->summary.with_stacks += is_in_binary && raw->has_stack;
	if (fate == USED) {
		pd_saturating_add(&counter->summary.used, raw->repeat);
		pd_saturating_add(&counter->totals->weight, weight);
	} else if (is_in_binary) {
		drop(counter, fate, raw->repeat);
	} else {
		pd_saturating_add(&file->left_out, raw->repeat);
		drop(counter, file->namesake == PD_NONE ? fate : PD_DROP_OTHER_BUILD, raw->repeat);
	}
}

static struct pd_error *count_sample(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	struct pd_addresses *addresses = &counter->addresses;
	struct pd_sample *sample = &addresses->sample;
	pd_locator_enter(&counter->locator, raw);
	if (pd_unlikely(counter->binaries->counts_kernel)) {
		if (!pd_unpatch_sample(&counter->locator, raw, &counter->unpatched))
			return pd_no_memory();
		raw = &counter->unpatched.raw;
	}
	sample->repeat = raw->repeat;
	sample->weight = weight_of(counter->totals, raw);
	struct pd_file_place place;
	if (!pd_addresses_start(addresses, raw, is_in_context(counter, raw), &place))
		return pd_no_memory();
	if (raw->branch_count)
		switch_to_branches(counter);
	/* The reasons are in the order of how far a sample got, and the farthest is reported. */
	enum pd_drop_reason fate = PD_DROP_ELSEWHERE;
	for (size_t i = 0; i < addresses->touched.count; i++) {
		struct pd_tally *tally = tally_of(counter->totals, addresses->touched.items[i]);
		if (!tally)
			return pd_no_memory();
		sample->summary = &tally->part.summary;
		const enum pd_drop_reason own = raw->branch_count
							? count_branches(counter, tally, raw)
							: count_hit(counter, tally, raw);
		fate = PD_MAX(fate, own);
		if (tally->sums.out_of_memory)
			return pd_no_memory();
	}
	if (keeps_stack(counter, raw) && (fate == USED || fate == PD_DROP_ELSEWHERE) &&
	    !pd_add_to_stacks(addresses))
		return pd_no_memory();
	record_outcome(counter, raw, pd_file_of_place(counter->binaries, place), fate);
	return addresses->out_of_memory ? pd_no_memory() : PD_TAKE(counter->locator.error);
}

static struct pd_counted_event *event_of(struct pd_counter *counter, uint32_t number)
{
	const char *wanted = counter->binaries->options->event;
	while (counter->events.count <= number) {
		const struct pd_recorded_name *name =
			&counter->recording.events.items[counter->events.count];
		const struct pd_counted_event event = {
			.quantity = pd_event_quantity(
				name->usual_name ? pd_bytes_of(name->usual_name) : name->text),
			/* --event gives the whole name, or stands for all events of its kind. */
			.is_named = wanted && (pd_bytes_is(name->text, wanted) ||
					       pd_bytes_is(pd_event_kind(name->text), wanted)),
			.is_precise = counter->recording.is_text && pd_event_is_precise(name->text),
		};
		if (!pd_vec_push(&counter->events, event))
			return NULL;
	}
	return &counter->events.items[number];
}

/*
 * Without --event, an event must be known to measure time or executions. Branch records are mostly
 * taken with a processor's own event, though, so with those it must only not be known otherwise.
 */
static bool is_wanted(const struct pd_sample_options *options, const struct pd_counted_event *event,
		      const struct pd_raw_sample *raw)
{
	if (options->event)
		return event && event->is_named;
	if (!event || options->scope == PD_COUNT_NONE)
		return true;
	return event->quantity == PD_QUANTITY_UNKNOWN ? raw->branch_count
						      : event->quantity != PD_QUANTITY_OTHER;
}

static struct pd_error *take_sample(void *context, const struct pd_raw_sample *raw)
{
	struct pd_counter *counter = context;
	const struct pd_sample_options *options = counter->binaries->options;
	struct pd_counted_event *event = NULL;
	if (raw->event != PD_NONE) {
		if (!(event = event_of(counter, raw->event)))
			return pd_no_memory();
		pd_saturating_add(&event->samples, raw->repeat);
	}
	/*
	 * A sample of a group's member repeats that of its leader, so it counts only if --event
	 * names it.
	 */
	if (raw->is_follower && !(event && event->is_named))
		return NULL;
	counter->has_pids |= raw->pid != PD_NO_PID;
	if (!is_wanted(options, event, raw))
		drop(counter, PD_DROP_OTHER_EVENT, raw->repeat);
	else if (options->pids && pd_u64map_get(options->pids, raw->pid) == PD_NONE)
		drop(counter, PD_DROP_OTHER_PROCESS, raw->repeat);
	else
		return count_sample(counter, raw);
	return NULL;
}

static struct pd_error *take_change(void *context, const struct pd_mapping_change *change)
{
	return pd_locator_change(&((struct pd_counter *)context)->locator, change);
}

struct pd_error *pd_counter_start(struct pd_counter *counter)
{
	struct pd_binaries *binaries = counter->binaries = counter->totals->binaries;
	binaries->unmapped.binary = binaries->unmapped.counted = binaries->unmapped.namesake =
		PD_NONE;
	counter->recording = (struct pd_recording){
		.consumer = { take_change, take_sample, counter },
		.reporter = binaries->binary_options->reporter,
		.remarks = binaries->options->remarks,
		.jobs = binaries->binary_options->jobs,
		.allows_partial = binaries->options->allows_partial,
	};
	counter->locator =
		(struct pd_locator){ .binaries = binaries, .recording = &counter->recording };
	counter->addresses.locator = &counter->locator;
	pd_each_tally(tally, counter->totals)
		(*tally)->part = (struct pd_binary_part){ 0 };
	return pd_locator_start(&counter->locator);
}

static struct pd_error *count_unsymbolized(struct pd_counter *counter)
{
	struct pd_totals *totals = counter->totals;
	if (counter->binaries->given != 1 || !counter->binaries->list.items->samples)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it is an unsymbolized profile, which does not say what binary it is of; name that one FILE",
			counter->recording.path);
	if (totals->greatest_period && !totals->ignores_periods)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an unsymbolized profile has no periods, so it cannot be weighed against the recordings before it; give it first to take its rate for theirs",
			counter->recording.path);
	totals->lacks_periods = totals->ignores_periods = true;
	switch_to_branches(counter);
	struct pd_tally *tally = tally_of(totals, 0);
	if (!tally)
		return pd_no_memory();
	struct pd_sample_summary lines = { 0 };
	pd_count_unsymbolized(&tally->sums, &counter->recording,
			      counter->binaries->options->stacks != PD_IGNORE_STACKS, &lines);
	pd_add_summary(&tally->part.summary, &lines);
	pd_add_summary(&counter->summary, &lines);
	pd_saturating_add(&totals->weight, lines.used);
	return tally->sums.out_of_memory ? pd_no_memory() : NULL;
}

struct pd_error *pd_counter_finish(struct pd_counter *counter)
{
	drop(counter, PD_DROP_MALFORMED, counter->recording.malformed);
	if (counter->recording.unsymbolized.count)
		PD_TRY(count_unsymbolized(counter));
	pd_each_tally(tally, counter->totals) {
		struct pd_binary_part *part = &(*tally)->part;
		if (counter->recording.has_clock)
			part->summary.nanoseconds = part->last_time - part->first_time;
		part->summary.has_callchains = counter->recording.has_callchains;
		pd_saturating_add(&counter->summary.broken_runs, part->summary.broken_runs);
	}
	return pd_locator_finish(&counter->locator);
}
