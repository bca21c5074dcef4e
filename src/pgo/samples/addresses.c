#include "pgo/samples/addresses.h"

#include "pgo/samples/stubs.h"

void pd_addresses_deinit(struct pd_addresses *addresses)
{
	pd_vec_free(&addresses->sample.branches);
	pd_vec_free(&addresses->sample.stack);
	pd_vec_free(&addresses->sample.places);
	pd_vec_free(&addresses->touched);
	pd_vec_free(&addresses->last_touched);
}

/* Notes that the current sample has an address in a binary, which may be PD_NONE. */
PD_INLINE void touch(struct pd_addresses *addresses, uint32_t binary)
{
	if (binary == PD_NONE)
		return;
	while (pd_unlikely(addresses->last_touched.count <= binary)) {
		if (!pd_vec_push(&addresses->last_touched, 0)) {
			addresses->out_of_memory = true;
			return;
		}
	}
	if (addresses->last_touched.items[binary] == addresses->number)
		return;
	addresses->last_touched.items[binary] = addresses->number;
	addresses->out_of_memory |= !pd_vec_push(&addresses->touched, binary);
}

PD_INLINE struct pd_recorded_file *file_of(const struct pd_addresses *addresses,
					   struct pd_file_place place)
{
	return pd_file_of_place(addresses->locator->binaries, place);
}

PD_INLINE struct pd_file_place place_of_frame(struct pd_addresses *addresses,
					      const struct pd_raw_sample *raw, size_t frame)
{
	return raw->files && raw->files[frame] != PD_NONE
		       ? pd_place_of_named_frame(addresses->locator, raw, frame)
		       : pd_place_at(addresses->locator, raw->frames[frame]);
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
static void note_bare_offset(struct pd_addresses *addresses, const struct pd_raw_sample *raw)
{
	for (size_t i = 0; i < addresses->locator->binaries->given; i++) {
		struct pd_samples *samples = addresses->locator->binaries->list.items[i].samples;
		if (samples && (pd_mark_at(&samples->code, raw->frames[0]) & PD_MARK_START)) {
			pd_saturating_add(&addresses->bare_offsets, raw->repeat);
			return;
		}
	}
}

/*
 * Finds the places of the frames, and notes their binaries. The outermost frame goes first, since
 * it is usually libc's and shows whether frames are offsets.
 */
static bool place_stack(struct pd_addresses *addresses, const struct pd_raw_sample *raw)
{
	struct pd_sample *sample = &addresses->sample;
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
			places[i] = pd_place_of_named_frame(addresses->locator, raw, i);
			touch(addresses, file_of(addresses, places[i])->counted);
			continue;
		}
		if (address - range.start >= range.size) {
			range = *pd_range_at(addresses->locator, address);
			touch(addresses, range.counted);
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
	if (user && user < raw->frame_count && file_of(addresses, places[user])->counted != PD_NONE)
		places[user] = PD_NO_PLACE;

	if (raw->files && raw->has_stack && raw->files[0] == PD_NONE && places[0].file == PD_NONE)
		note_bare_offset(addresses, raw);
	return true;
}

bool pd_locate_stack(struct pd_addresses *addresses, struct pd_samples *samples)
{
	struct pd_sample *sample = &addresses->sample;
	bool is_mismatch = false;
	for (size_t i = sample->stack.count; i--;) {
		const struct pd_file_place place = sample->places.items[i];
		const struct pd_recorded_file *file = file_of(addresses, place);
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

/* The last ranges that were met: of the binary that is being counted on, and of anything else. */
struct windows {
	struct pd_file_range own; /* it lies within the binary's marks */
	struct pd_file_range other;
};

/* Moves a window to an address, and returns its range. Another binary there is noted. */
static const struct pd_file_range *move_window(struct pd_addresses *addresses,
					       const struct pd_samples *samples, uint64_t address,
					       struct windows *windows)
{
	const struct pd_file_range *range = pd_range_at(addresses->locator, address);
	if (range->counted != samples->number) {
		touch(addresses, range->counted);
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
PD_INLINE uint32_t locate_end(struct pd_addresses *addresses, struct pd_samples *samples,
			      uint64_t address, struct windows *windows,
			      struct pd_file_place *outside, bool *is_mismatch)
{
	const struct pd_file_range *range = &windows->own;
	if (address - range->start >= range->size) {
		range = &windows->other;
		if (pd_unlikely(address - range->start >= range->size))
			range = move_window(addresses, samples, address, windows);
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

size_t pd_locate_branches(struct pd_addresses *addresses, struct pd_samples *samples,
			  const struct pd_raw_sample *raw)
{
	const uint8_t *marks = samples->code.marks;
	struct pd_branch *next = addresses->sample.branches.items;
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
		next->from = locate_end(addresses, samples, ends->from, &windows, &next->outside,
					&is_mismatch);
		next->to = locate_end(addresses, samples, ends->to, &windows, &next->outside,
				      &is_mismatch);
		const bool is_kept = next->from || next->to;
		leaves_plt |= is_kept && !next->from && pd_is_own_plt(samples, next->outside);
		next += is_kept;
		mismatches += is_mismatch;
		lost += is_mismatch && !is_kept;
	}
	addresses->sample.leaves_plt = leaves_plt;
	const size_t kept = addresses->sample.branches.count =
		(size_t)(next - addresses->sample.branches.items);
	pd_saturating_add(&addresses->sample.summary->branches,
			  (uint64_t)PD_MIN((pd_u128)raw->repeat * (kept + lost), UINT64_MAX));
	return mismatches;
}

bool pd_addresses_start(struct pd_addresses *addresses, const struct pd_raw_sample *raw,
			bool with_stack, struct pd_file_place *ret)
{
	struct pd_sample *sample = &addresses->sample;
	addresses->number++;
	addresses->touched.count = 0;
	if ((!raw->branch_count || with_stack) && !place_stack(addresses, raw))
		return false;
	if (!raw->branch_count) {
		*ret = raw->frame_count ? sample->places.items[0] : PD_NO_PLACE;
		return true;
	}
	const bool has_address = raw->frame_count && !(raw->files && raw->has_stack);
	*ret = has_address ? place_of_frame(addresses, raw, 0)
			   : pd_place_at(addresses->locator, raw->branches[0].to);
	touch(addresses, file_of(addresses, *ret)->counted);
	for (size_t i = 0; i < raw->branch_count && !addresses->touched.count; i++) {
		touch(addresses, pd_range_at(addresses->locator, raw->branches[i].to)->counted);
		touch(addresses, pd_range_at(addresses->locator, raw->branches[i].from)->counted);
	}
	sample->branches.count = 0;
	return pd_vec_reserve(&sample->branches, raw->branch_count);
}

bool pd_add_to_stacks(struct pd_addresses *addresses)
{
	const struct pd_sample *sample = &addresses->sample;
	uint32_t parent = PD_NONE;
	for (size_t i = sample->places.count; i--;) {
		const struct pd_recorded_file *file = file_of(addresses, sample->places.items[i]);
		const uint32_t offset = (uint32_t)(sample->places.items[i].offset + file->shift);
		struct pd_stack_node node = { parent, file->counted, PD_EXTERNAL, i != 0,
					      sample->weight };
		if (file->counted != PD_NONE) {
			struct pd_instructions *code =
				&addresses->locator->binaries->list.items[file->counted]
					 .samples->code;
			bool is_mismatch = false;
			node.offset = i ? pd_call_before(code, offset)
					: instruction_at(code, offset, &is_mismatch);
		}
		parent = PD_NONE;
		if (node.offset != PD_EXTERNAL &&
		    (parent = pd_stacks_add(&addresses->locator->binaries->stacks, node)) ==
			    PD_NONE)
			return false;
	}
	return true;
}
