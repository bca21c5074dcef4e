#include "pgo/samples/counter.h"

#include "object/elf/segments.h"
#include "pgo/samples/events.h"
#include "pgo/samples/unsymbolized.h"

void pd_counter_deinit(struct pd_counter *counter)
{
	pd_recording_deinit(&counter->recording);
	pd_mappings_deinit(&counter->mappings);
	pd_vec_free(&counter->files);
	pd_vec_free(&counter->events);
	pd_vec_free(&counter->sample.branches);
	pd_vec_free(&counter->sample.stack);
}

static struct pd_instructions *code_of(const struct pd_counter *counter)
{
	return &counter->sums->samples->code;
}

static void drop(struct pd_counter *counter, enum pd_drop_reason reason, uint64_t count)
{
	pd_saturating_add(&counter->summary.dropped[reason], count);
}

/*
 * What is known of one of the recording's files, which is identified on first use. NULL without
 * memory.
 */
static struct pd_counted_file *file_of(struct pd_counter *counter, uint32_t number)
{
	while (counter->files.count <= number) {
		if (!pd_vec_push(&counter->files, (struct pd_counted_file){ 0 }))
			return NULL;
	}
	struct pd_counted_file *file = &counter->files.items[number];
	if (!file->is_identified)
		file->kind = pd_identify_file(counter->identity, &counter->recording.files, number);
	file->is_identified = true;
	return file;
}

/*
 * KASLR moves the kernel. perf names its mapping "[kernel.kallsyms]SYMBOL", and gives the address
 * that SYMBOL had in place of a file offset. Its distance from the linked address is the slide.
 */
static struct pd_error *map_kernel(struct pd_counter *counter,
				   const struct pd_mapping_change *change, struct pd_bytes name,
				   enum pd_file_kind kind)
{
	const struct pd_instructions *code = code_of(counter);
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(code->symbols->elf, &table));
	uint64_t linked = pd_elf_code_base(code->elf);
	struct pd_elf_symbol symbol;
	for (size_t i = 0; name.size && pd_elf_symbol(&table, i, &symbol); i++) {
		if (symbol.address && pd_bytes_is(name, symbol.name)) {
			linked = symbol.address;
			break;
		}
	}
	const uint64_t address = change->offset ? change->offset : change->start;
	counter->has_unplaced_kernel = !address;
	return !address || pd_mappings_add_kernel(&counter->mappings, code->elf, address - linked,
						  kind)
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *take_change(void *context, const struct pd_mapping_change *change)
{
	struct pd_counter *counter = context;
	counter->mappings.is_text = counter->recording.is_text;
	enum pd_file_kind kind = PD_FILE_OTHER;
	if (change->kind == PD_MAPPING_MMAP) {
		struct pd_counted_file *file = file_of(counter, change->file);
		if (!file)
			return pd_no_memory();
		kind = file->kind;
		file->is_mapped = true;
		const struct pd_bytes path = counter->recording.files.items[change->file].text;
		if (pd_bytes_starts(path, PD_KERNEL_PATH) && kind >= PD_FILE_OTHER_BUILD)
			return map_kernel(counter, change,
					  pd_bytes_skip(path, strlen(PD_KERNEL_PATH)), kind);
	}
	return pd_mappings_change(&counter->mappings, change, kind) ? NULL : pd_no_memory();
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

/*
 * The offset in the binary of a frame whose file the text names, or 0. perf 5.16 to 6.3 prints the
 * frames of a call stack as offsets in their files, and other versions print addresses. A small
 * number at which the process has nothing mapped shows that they are offsets.
 */
static uint64_t offset_of_named_frame(struct pd_counter *counter, const struct pd_raw_sample *raw,
				      size_t frame)
{
	const uint64_t address = raw->frames[frame];
	const struct pd_counted_file *file = file_of(counter, raw->files[frame]);
	counter->sums->out_of_memory |= !file;
	const bool is_file = counter->recording.files.items[raw->files[frame]].text.data[0] == '/';
	if (!file || !is_file || file->kind == PD_FILE_ANONYMOUS || counter->identity->is_kernel)
		return pd_mapped_offset(&counter->mappings, address);
	const bool is_ours = pd_is_the_binary(file->kind);
	if (raw->has_stack && !counter->has_offset_frames &&
	    (is_ours ? address < code_of(counter)->size : file->is_mapped && address <= UINT32_MAX))
		counter->has_offset_frames = !pd_mapping_at(&counter->mappings, address) &&
					     (is_ours || counter->has_pids);
	if (!is_ours)
		return 0;
	return raw->has_stack && counter->has_offset_frames
		       ? address
		       : pd_mapped_offset(&counter->mappings, address);
}

/*
 * Translates the frames into counter->sample.stack. *is_mismatch is that of the innermost frame.
 * The outermost frame goes first, since it is usually libc's and shows whether frames are offsets.
 */
static bool locate_stack(struct pd_counter *counter, const struct pd_raw_sample *raw,
			 bool *is_mismatch)
{
	struct pd_instructions *code = code_of(counter);
	counter->sample.stack.count = 0;
	if (!pd_vec_reserve(&counter->sample.stack, raw->frame_count))
		return false;
	counter->sample.stack.count = raw->frame_count;
	for (size_t i = raw->frame_count; i--;) {
		const bool is_named = raw->files && raw->files[i] != PD_NONE;
		const uint64_t offset =
			is_named ? offset_of_named_frame(counter, raw, i)
				 : pd_mapped_offset(&counter->mappings, raw->frames[i]);
		/* Some unwinders give an address inside the call in place of the return address. */
		const bool is_within = i && pd_mark_at(code, offset) == PD_MARK_INSIDE &&
				       pd_call_before(code, (uint32_t)offset);
		*is_mismatch = false;
		counter->sample.stack.items[i] =
			is_within ? (uint32_t)offset : instruction_at(code, offset, is_mismatch);
		if (!i && !offset && raw->files && !is_named && raw->has_stack &&
		    (pd_mark_at(code, raw->frames[0]) & PD_MARK_START) &&
		    !pd_mapping_at(&counter->mappings, raw->frames[0]))
			pd_saturating_add(&counter->bare_offsets, raw->repeat);
	}
	return true;
}

/* Drops a sample that is not in the binary. */
static void drop_elsewhere(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	const uint64_t address = raw->branch_count  ? raw->branches[0].to
				 : raw->frame_count ? raw->frames[0]
						    : 0;
	const struct pd_mapped_range *range = pd_mapping_at(&counter->mappings, address);
	const uint32_t file = raw->files && raw->frame_count ? raw->files[0] : PD_NONE;
	const bool is_other_build = (range && range->kind == PD_FILE_OTHER_BUILD) ||
				    (file < counter->files.count &&
				     counter->files.items[file].kind == PD_FILE_OTHER_BUILD);
	drop(counter, is_other_build ? PD_DROP_OTHER_BUILD : PD_DROP_ELSEWHERE, raw->repeat);
}

static void note_in_binary(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	if (raw->event != PD_NONE)
		pd_saturating_add(&counter->events.items[raw->event].in_binary, raw->repeat);
	counter->summary.with_stacks += raw->has_stack;
	counter->first_time = PD_MIN(counter->first_time, raw->time);
	counter->last_time = PD_MAX(counter->last_time, raw->time);
}

static void note_used(struct pd_counter *counter, uint32_t place)
{
	pd_sums_place(counter->sums, place, counter->sample.repeat);
	pd_saturating_add(&counter->summary.used, counter->sample.repeat);
}

/* Counts a sample that has no branch records. */
static struct pd_error *count_hit(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	bool is_mismatch = false;
	if (!locate_stack(counter, raw, &is_mismatch))
		return pd_no_memory();
	const uint32_t offset = raw->frame_count ? counter->sample.stack.items[0] : PD_EXTERNAL;
	const uint32_t context = raw->frame_count > 1 && !counter->has_branches && !is_mismatch
					 ? pd_context_of_stack(counter->sums, &counter->sample)
					 : 0;
	if (offset == PD_EXTERNAL && !is_mismatch) {
		/* The sample is dropped, but its stack still shows that a call of ours ran. */
		if (context)
			pd_sums_hit(counter->sums, context, PD_EXTERNAL, raw->repeat);
		drop_elsewhere(counter, raw);
		return NULL;
	}
	note_in_binary(counter, raw);
	pd_saturating_add(&counter->hits, raw->repeat);
	if (counter->has_branches) {
		drop(counter, PD_DROP_NO_BRANCHES, raw->repeat);
	} else if (is_mismatch) {
		drop(counter, PD_DROP_MISMATCH, raw->repeat);
	} else if (!raw->has_stack && counter->options->stacks == PD_REQUIRE_STACKS) {
		drop(counter, PD_DROP_NO_STACK, raw->repeat);
	} else {
		pd_sums_hit(counter->sums, context, offset, raw->repeat);
		note_used(counter, offset);
	}
	return NULL;
}

/* Branch records give exact counts, which cannot be added to hits. The first discards all hits. */
static void switch_to_branches(struct pd_counter *counter)
{
	if (counter->has_branches)
		return;
	counter->has_branches = true;
	pd_sums_forget_hits(counter->sums);
	drop(counter, PD_DROP_NO_BRANCHES, counter->summary.used);
	counter->summary.used = counter->summary.with_stacks = 0;
}

/*
 * Translates the branches that have an end in the binary into counter->sample.branches. Returns how
 * many have an end where no instruction starts.
 */
static size_t locate_branches(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	struct pd_instructions *code = code_of(counter);
	struct pd_branch *branches = counter->sample.branches.items;
	size_t kept = 0, mismatches = 0, lost = 0;
	for (size_t i = 0; i < raw->branch_count; i++) {
		bool is_mismatch = false;
		const uint64_t from = pd_mapped_offset(&counter->mappings, raw->branches[i].from);
		const uint64_t to = pd_mapped_offset(&counter->mappings, raw->branches[i].to);
		const struct pd_branch branch = { instruction_at(code, from, &is_mismatch),
						  instruction_at(code, to, &is_mismatch) };
		branches[kept] = branch;
		kept += branch.from || branch.to;
		if (pd_unlikely(is_mismatch)) {
			mismatches++;
			lost += !branch.from && !branch.to;
		}
	}
	counter->sample.branches.count = kept;
	pd_saturating_add(&counter->summary.branches,
			  (uint64_t)PD_MIN((pd_u128)raw->repeat * (kept + lost), UINT64_MAX));
	return mismatches;
}

static struct pd_error *count_branches(struct pd_counter *counter, const struct pd_raw_sample *raw)
{
	struct pd_sample *sample = &counter->sample;
	const enum pd_stack_use stacks = counter->options->stacks;
	if (!pd_vec_reserve(&sample->branches, raw->branch_count))
		return pd_no_memory();
	const size_t mismatches = locate_branches(counter, raw);
	for (size_t i = 0; i < mismatches; i++)
		pd_saturating_add(&counter->summary.mismatches, raw->repeat);
	switch_to_branches(counter);
	if (!sample->branches.count) {
		if (mismatches)
			drop(counter, PD_DROP_MISMATCH, raw->repeat);
		else
			drop_elsewhere(counter, raw);
		return NULL;
	}
	note_in_binary(counter, raw);
	const bool in_context = stacks != PD_IGNORE_STACKS && raw->has_stack;
	bool is_mismatch;
	if (in_context && !locate_stack(counter, raw, &is_mismatch))
		return pd_no_memory();
	if (!in_context && stacks == PD_REQUIRE_STACKS) {
		drop(counter, PD_DROP_NO_STACK, raw->repeat);
	} else if (in_context &&
		   (pd_mark_at(code_of(counter), sample->stack.items[0]) & PD_MARK_FRAMELESS)) {
		drop(counter, PD_DROP_FRAMELESS, raw->repeat);
	} else {
		(in_context ? pd_count_in_context : pd_count_flat)(counter->sums, sample);
		const struct pd_branch newest = sample->branches.items[0];
		note_used(counter, newest.to ? newest.to : newest.from);
	}
	return NULL;
}

static struct pd_counted_event *event_of(struct pd_counter *counter, uint32_t number)
{
	const char *wanted = counter->options->event;
	while (counter->events.count <= number) {
		const struct pd_bytes name =
			counter->recording.events.items[counter->events.count].text;
		/* --event gives the whole name, or stands for all events of its kind. */
		const bool is_wanted = !wanted || pd_bytes_is(name, wanted) ||
				       pd_bytes_is(pd_event_kind(name), wanted);
		if (!pd_vec_push(&counter->events, (struct pd_counted_event){ 0, 0, is_wanted }))
			return NULL;
	}
	return &counter->events.items[number];
}

static struct pd_error *take_sample(void *context, const struct pd_raw_sample *raw)
{
	struct pd_counter *counter = context;
	const struct pd_sample_options *options = counter->options;
	bool is_wanted = !options->event;
	if (raw->event != PD_NONE) {
		struct pd_counted_event *event = event_of(counter, raw->event);
		if (!event)
			return pd_no_memory();
		pd_saturating_add(&event->samples, raw->repeat);
		is_wanted = event->is_wanted;
	}
	counter->has_pids |= raw->pid != PD_NO_PID;
	if (!is_wanted || (options->pids && pd_u64map_get(options->pids, raw->pid) == PD_NONE)) {
		drop(counter, is_wanted ? PD_DROP_OTHER_PROCESS : PD_DROP_OTHER_EVENT, raw->repeat);
		return NULL;
	}
	counter->mappings.is_text = counter->recording.is_text;
	pd_mappings_enter(&counter->mappings, raw->pid, counter->recording.is_text ? 0 : raw->time);
	counter->sample.repeat = raw->repeat;
	PD_TRY((raw->branch_count ? count_branches : count_hit)(counter, raw));
	return counter->sums->out_of_memory ? pd_no_memory() : NULL;
}

struct pd_error *pd_counter_start(struct pd_counter *counter)
{
	counter->recording.consumer =
		(struct pd_recording_consumer){ take_change, take_sample, counter };
	counter->sample.summary = &counter->summary;
	counter->first_time = UINT64_MAX;
	return pd_mappings_init(code_of(counter)->elf, &counter->mappings);
}

struct pd_error *pd_counter_finish(struct pd_counter *counter)
{
	drop(counter, PD_DROP_MALFORMED, counter->recording.malformed);
	if (counter->recording.has_clock && counter->first_time < counter->last_time)
		counter->summary.nanoseconds = counter->last_time - counter->first_time;
	if (counter->recording.unsymbolized.count) {
		switch_to_branches(counter);
		pd_count_unsymbolized(counter->sums, &counter->recording,
				      counter->options->stacks != PD_IGNORE_STACKS,
				      &counter->summary);
	}
	return counter->sums->out_of_memory ? pd_no_memory() : NULL;
}
