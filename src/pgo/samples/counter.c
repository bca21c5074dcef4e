#include "pgo/samples/counter.h"

#include "pgo/samples/stubs.h"
#include "pgo/samples/unsymbolized.h"

/* Stands in place of a reason to drop a sample, for one that is used. */
#define USED PD_DROP_COUNT

void pd_counter_deinit(struct pd_counter *counter)
{
	pd_recording_deinit(&counter->recording);
	pd_locator_deinit(&counter->locator);
	pd_vec_free(&counter->events);
	pd_vec_free(&counter->touched);
	pd_kernel_sample_deinit(&counter->unpatched);
	pd_vec_free(&counter->sample.branches);
	pd_vec_free(&counter->sample.stack);
	pd_vec_free(&counter->sample.places);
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

/* Notes that the current sample has an address in a binary, which may be PD_NONE. */
PD_INLINE void touch(struct pd_counter *counter, uint32_t binary)
{
	struct pd_totals *totals = counter->totals;
	if (binary == PD_NONE)
		return;
	struct pd_tally *tally =
		binary < totals->tallies.count ? totals->tallies.items[binary] : NULL;
	if (pd_unlikely(!tally))
		tally = tally_of(totals, binary);
	if (tally && tally->last_sample == totals->samples)
		return;
	if (tally && pd_vec_push(&counter->touched, tally))
		tally->last_sample = totals->samples;
	else
		counter->out_of_memory = true;
}

PD_INLINE struct pd_recorded_file *file_of(const struct pd_counter *counter,
					   struct pd_file_place place)
{
	return place.file == PD_NONE ? &counter->binaries->unmapped
				     : &counter->binaries->files.items[place.file];
}

PD_INLINE struct pd_file_place place_of_frame(struct pd_counter *counter,
					      const struct pd_raw_sample *raw, size_t frame)
{
	return raw->files && raw->files[frame] != PD_NONE
		       ? pd_place_of_named_frame(&counter->locator, raw, frame)
		       : pd_place_at(&counter->locator, raw->frames[frame]);
}

/*
 * The offset if an instruction starts there, or else PD_EXTERNAL. An offset that is in the binary
 * but neither at an instruction nor in the PLT sets *is_mismatch.
 */
PD_INLINE uint32_t instruction_at(struct pd_instructions *code, uint64_t offset, bool *is_mismatch)
{
	const uint8_t mark = pd_mark_at(code, offset);
	if (pd_likely(mark & PD_MARK_START))
		return (uint32_t)offset;
	*is_mismatch |= offset && mark != PD_MARK_STUB;
	return PD_EXTERNAL;
}

static bool is_kernel_address(uint64_t address)
{
	return address > INT64_MAX;
}

/*
 * Notes a stack in text whose first frame names no file and is not a mapped address, so that it may
 * be a file offset.
 */
static void note_bare_offset(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	for (size_t i = 0; i < counter->binaries->given; i++) {
		struct pd_samples *samples = counter->binaries->list.items[i].samples;
		if (samples && (pd_mark_at(&samples->code, raw->frames[0]) & PD_MARK_START)) {
			pd_saturating_add(&counter->bare_offsets, raw->repeat);
			return;
		}
	}
}

/*
 * Finds the places of the frames, and notes their binaries. The outermost frame goes first, since
 * it is usually libc's and shows whether frames are offsets.
 */
static bool place_stack(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	struct pd_sample *sample = &counter->sample;
	sample->stack.count = sample->places.count = 0;
	if (!pd_vec_reserve(&sample->stack, raw->frame_count) ||
	    !pd_vec_reserve(&sample->places, raw->frame_count))
		return false;
	sample->stack.count = sample->places.count = raw->frame_count;
	struct pd_file_place *places = sample->places.items;
	struct pd_file_range range = { 0 };
	for (size_t i = raw->frame_count; i--;) {
		const uint64_t address = raw->frames[i];
		if (raw->files && raw->files[i] != PD_NONE) {
			places[i] = pd_place_of_named_frame(&counter->locator, raw, i);
			touch(counter, file_of(counter, places[i])->counted);
			continue;
		}
		if (address - range.start >= range.size) {
			range = *pd_range_at(&counter->locator, address);
			touch(counter, range.counted);
		}
		places[i] = pd_place_in(&range, address);
	}
	/*
	 * After the kernel's frames comes the instruction that it interrupted, which is no call's
	 * end.
	 */
	size_t user = 0;
	while (user < raw->frame_count && is_kernel_address(raw->frames[user]))
		user++;
	if (user && user < raw->frame_count && file_of(counter, places[user])->counted != PD_NONE)
		places[user] = PD_NO_PLACE;

	if (raw->files && raw->has_stack && raw->files[0] == PD_NONE && places[0].file == PD_NONE)
		note_bare_offset(counter, raw);
	return true;
}

/*
 * Translates the places of the stack into offsets in one binary. Returns whether the innermost is
 * in the binary, but where no instruction starts.
 */
PD_INLINE bool locate_stack(struct pd_counter *counter, struct pd_samples *samples)
{
	struct pd_sample *sample = &counter->sample;
	bool is_mismatch = false;
	for (size_t i = sample->stack.count; i--;) {
		const struct pd_file_place place = sample->places.items[i];
		const struct pd_recorded_file *file = file_of(counter, place);
		is_mismatch = false;
		sample->stack.items[i] = PD_EXTERNAL;
		if (file->counted != samples->number)
			continue;
		const uint64_t offset = place.offset + file->shift;
		/* Some unwinders give an address inside the call in place of the return address. */
		const bool is_within = i && pd_mark_at(&samples->code, offset) == PD_MARK_INSIDE &&
				       pd_call_before(&samples->code, (uint32_t)offset);
		sample->stack.items[i] =
			is_within ? (uint32_t)offset
				  : instruction_at(&samples->code, offset, &is_mismatch);
	}
	return is_mismatch;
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
	const struct pd_sample *sample = &counter->sample;
	const bool has_branches = counter->totals->has_branches;
	const bool is_mismatch = locate_stack(counter, tally->sums.samples);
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

/* The last ranges that were met: of the binary that is being counted on, and of anything else. */
struct windows {
	struct pd_file_range own; /* it lies within the binary's marks */
	struct pd_file_range other;
};

/* Moves a window to an address, and returns its range. Another binary there is noted. */
static const struct pd_file_range *move_window(struct pd_counter *counter,
					       const struct pd_samples *samples, uint64_t address,
					       struct windows *windows)
{
	const struct pd_file_range *range = pd_range_at(&counter->locator, address);
	if (range->counted != samples->number) {
		touch(counter, range->counted);
		windows->other = *range;
		return range;
	}
	const uint64_t first = range->start - range->bias + range->shift;
	windows->own = *range;
	windows->own.size =
		first < samples->code.size ? PD_MIN(range->size, samples->code.size - first) : 0;
	return range;
}

/* The offset of the instruction at an end of a branch; or PD_EXTERNAL, and then its place. */
PD_INLINE uint32_t locate_end(struct pd_counter *counter, struct pd_samples *samples,
			      uint64_t address, struct windows *windows,
			      struct pd_file_place *outside, bool *is_mismatch)
{
	const struct pd_file_range *range = &windows->own;
	if (address - range->start >= range->size) {
		range = &windows->other;
		if (pd_unlikely(address - range->start >= range->size))
			range = move_window(counter, samples, address, windows);
	}
	const uint32_t offset =
		range->counted == samples->number
			? instruction_at(&samples->code, address - range->bias + range->shift,
					 is_mismatch)
			: PD_EXTERNAL;
	if (offset == PD_EXTERNAL)
		*outside = pd_place_in(range, address);
	return offset;
}

/*
 * Translates the branches that have an end in the binary into counter->sample.branches. Returns how
 * many have an end where no instruction starts.
 */
static size_t locate_branches(struct pd_counter *counter, struct pd_tally *tally,
			      const struct pd_raw_sample *raw)
{
	struct pd_samples *samples = tally->sums.samples;
	const uint8_t *marks = samples->code.marks;
	struct pd_branch *next = counter->sample.branches.items;
	struct windows windows = { 0 };
	size_t mismatches = 0, lost = 0;
	bool leaves_plt = false;
	for (const struct pd_raw_branch *ends = raw->branches, *end = ends + raw->branch_count;
	     ends < end; ends++) {
		/* Most branches stay in one range, between instructions that are known. */
		const uint64_t from = ends->from - windows.own.start,
			       to = ends->to - windows.own.start;
		const uint64_t first = windows.own.start - windows.own.bias + windows.own.shift;
		if (pd_likely(PD_MAX(from, to) < windows.own.size &&
			      (marks[first + from] & marks[first + to] & PD_MARK_START))) {
			next->from = (uint32_t)(first + from);
			next++->to = (uint32_t)(first + to);
			continue;
		}
		bool is_mismatch = false;
		next->from = locate_end(counter, samples, ends->from, &windows, &next->outside,
					&is_mismatch);
		next->to = locate_end(counter, samples, ends->to, &windows, &next->outside,
				      &is_mismatch);
		const bool is_kept = next->from || next->to;
		leaves_plt |= is_kept && !next->from && pd_is_own_plt(samples, next->outside);
		next += is_kept;
		mismatches += is_mismatch;
		lost += is_mismatch && !is_kept;
	}
	counter->sample.leaves_plt = leaves_plt;
	const size_t kept = counter->sample.branches.count =
		(size_t)(next - counter->sample.branches.items);
	pd_saturating_add(&tally->part.summary.branches,
			  (uint64_t)PD_MIN((pd_u128)raw->repeat * (kept + lost), UINT64_MAX));
	return mismatches;
}

static bool is_in_context(const struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	return raw->has_stack && counter->binaries->options->stacks != PD_IGNORE_STACKS;
}

/* Counts a sample that has branch records on one binary, or says why it does not. */
static enum pd_drop_reason count_branches(struct pd_counter *counter, struct pd_tally *tally,
					  const struct pd_raw_sample *raw)
{
	struct pd_sample *sample = &counter->sample;
	struct pd_samples *samples = tally->sums.samples;
	const size_t mismatches = locate_branches(counter, tally, raw);
	for (size_t i = 0; i < mismatches; i++)
		pd_saturating_add(&tally->part.summary.mismatches, raw->repeat);
	if (!sample->branches.count)
		return mismatches ? PD_DROP_MISMATCH : PD_DROP_ELSEWHERE;
	note_in_binary(tally, raw);
	if (is_in_context(counter, raw)) {
		locate_stack(counter, samples);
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
 * Finds where the sample was taken, and the binaries that it has addresses in. Of branch records
 * it finds only the first such binary; counting on that one brings up the others.
 */
static bool place_sample(struct pd_counter *counter, const struct pd_raw_sample *raw,
			 struct pd_file_place *ret)
{
	struct pd_sample *sample = &counter->sample;
	counter->totals->samples++;
	counter->touched.count = 0;
	if ((!raw->branch_count || is_in_context(counter, raw)) && !place_stack(counter, raw))
		return false;
	if (!raw->branch_count) {
		*ret = raw->frame_count ? sample->places.items[0] : PD_NO_PLACE;
		return true;
	}
	switch_to_branches(counter);
	const bool has_address = raw->frame_count && !(raw->files && raw->has_stack);
	*ret = has_address ? place_of_frame(counter, raw, 0)
			   : pd_place_at(&counter->locator, raw->branches[0].to);
	touch(counter, file_of(counter, *ret)->counted);
	for (size_t i = 0; i < raw->branch_count && !counter->touched.count; i++) {
		touch(counter, pd_range_at(&counter->locator, raw->branches[i].to)->counted);
		touch(counter, pd_range_at(&counter->locator, raw->branches[i].from)->counted);
	}
	sample->branches.count = 0;
	return pd_vec_reserve(&sample->branches, raw->branch_count);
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

/* Adds the current sample's stack to those across all binaries. */
static bool add_stack(struct pd_counter *counter)
{
	const struct pd_sample *sample = &counter->sample;
	uint32_t parent = PD_NONE;
	for (size_t i = sample->places.count; i--;) {
		const struct pd_recorded_file *file = file_of(counter, sample->places.items[i]);
		const uint32_t offset = (uint32_t)(sample->places.items[i].offset + file->shift);
		struct pd_stack_node node = { parent, file->counted, PD_EXTERNAL, i != 0,
					      sample->weight };
		if (file->counted != PD_NONE) {
			struct pd_instructions *code =
				&counter->binaries->list.items[file->counted].samples->code;
			bool is_mismatch = false;
			node.offset = i ? pd_call_before(code, offset)
					: instruction_at(code, offset, &is_mismatch);
		}
		parent = PD_NONE;
		if (node.offset != PD_EXTERNAL &&
		    (parent = pd_stacks_add(&counter->binaries->stacks, node)) == PD_NONE)
			return false;
	}
	return true;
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
	const uint64_t weight = counter->sample.weight;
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
	struct pd_sample *sample = &counter->sample;
	pd_locator_enter(&counter->locator, raw);
	if (pd_unlikely(counter->binaries->counts_kernel)) {
		if (!pd_unpatch_sample(&counter->locator, raw, &counter->unpatched))
			return pd_no_memory();
		raw = &counter->unpatched.raw;
	}
	sample->repeat = raw->repeat;
	sample->weight = weight_of(counter->totals, raw);
	struct pd_file_place place;
	if (!place_sample(counter, raw, &place))
		return pd_no_memory();
	/* The reasons are in the order of how far a sample got, and the farthest is reported. */
	enum pd_drop_reason fate = PD_DROP_ELSEWHERE;
	for (size_t i = 0; i < counter->touched.count; i++) {
		struct pd_tally *tally = counter->touched.items[i];
		sample->summary = &tally->part.summary;
		const enum pd_drop_reason own = raw->branch_count
							? count_branches(counter, tally, raw)
							: count_hit(counter, tally, raw);
		fate = PD_MAX(fate, own);
		counter->out_of_memory |= tally->sums.out_of_memory;
	}
	if (keeps_stack(counter, raw) && (fate == USED || fate == PD_DROP_ELSEWHERE))
		counter->out_of_memory |= !add_stack(counter);
	record_outcome(counter, raw, file_of(counter, place), fate);
	return counter->out_of_memory ? pd_no_memory() : PD_TAKE(counter->locator.error);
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
