/*
 * A patched place is decoded as one instruction (object/code/patches.h), but several may run there.
 * Say the file has a call of 6 bytes at 0x10, and the kernel wrote "lfence; call *%r11" or
 * "call *%r11; nop" over it. Then the branch is from 0x13, or the return is to 0x13. So an address
 * inside such a place moves to its start or, if a branch leads there, to its end.
 *
 * Two more things lie between a call and its callee. The thunks are in vmlinux also when a module
 * uses them, so the branches through them are joined here, before each binary gets its share. And
 * the kernel may put code in the padding before a function, and point its callers there.
 */
#include "pgo/samples/kernel.h"

/* What a counted kernel or module has at an address of the process. */
struct spot {
	uint64_t start, end; /* of the patched place or the padding; else both are the address */
	bool is_in_thunk, is_in_padding;
	bool is_unmapped;
};

void pd_kernel_sample_deinit(struct pd_kernel_sample *sample)
{
	pd_vec_free(&sample->frames);
	pd_vec_free(&sample->branches);
}

static struct spot spot_at(struct pd_locator *locator, uint64_t address)
{
	const struct pd_file_range *range = pd_range_at(locator, address);
	struct spot spot = { address, address, .is_unmapped = range->file == PD_NONE };
	if (range->counted == PD_NONE)
		return spot;
	struct pd_instructions *code = &locator->binaries->list.items[range->counted].samples->code;
	if (!pd_has_patches(&code->patches))
		return spot;
	const uint64_t offset = address - range->bias + range->shift;
	const uint8_t mark = pd_mark_at(code, offset);
	spot.is_in_thunk = mark & PD_MARK_PASSES_ON;
	spot.is_in_padding = mark == PD_MARK_PADDING;
	if (mark != PD_MARK_INSIDE && !spot.is_in_padding)
		return spot;
	uint64_t start = offset, end = offset;
	while (pd_mark_at(code, start) == PD_MARK_INSIDE)
		start--;
	while (pd_mark_at(code, end) == mark)
		end++;
	if (spot.is_in_padding || (pd_mark_at(code, start) & PD_MARK_PATCHED)) {
		spot.end = address + (end - offset);
		spot.start = spot.is_in_padding ? spot.end : address - (offset - start);
	}
	return spot;
}

/*
 * Whether `older` leads into a thunk that `newer` leaves. To mitigate Indirect Target Selection,
 * the kernel also makes thunks of one jump in memory that it allocates, for which perf has no
 * mapping.
 */
static bool meet_in_thunk(struct pd_locator *locator, struct pd_raw_branch older,
			  struct pd_raw_branch newer)
{
	const struct spot into = spot_at(locator, older.to);
	if (into.is_unmapped)
		return older.to == newer.from && older.to > INT64_MAX;
	return into.is_in_thunk && spot_at(locator, newer.from).is_in_thunk;
}

/*
 * Writes the sample's branches to `ret`, joined across thunks and moved out of patched places.
 * Returns how many there are.
 */
static size_t unpatch_branches(struct pd_locator *locator, const struct pd_raw_sample *raw,
			       struct pd_raw_branch *ret)
{
	size_t count = 0;
	for (size_t i = 0; i < raw->branch_count; i++) {
		struct pd_raw_branch branch = raw->branches[i];
		while (i + 1 < raw->branch_count &&
		       meet_in_thunk(locator, raw->branches[i + 1], branch))
			branch.from = raw->branches[++i].from;
		const struct spot from = spot_at(locator, branch.from);
		const struct spot to = spot_at(locator, branch.to);
		/* A branch within one place is left out, unless the sample would have none. */
		const bool is_within_place = (from.end != branch.from && from.end == to.end) ||
					     (to.end != branch.to && from.start == to.start);
		if (!is_within_place || (!count && i + 1 == raw->branch_count))
			ret[count++] = (struct pd_raw_branch){ from.start, to.end };
	}
	return count;
}

bool pd_unpatch_sample(struct pd_locator *locator, const struct pd_raw_sample *raw,
		       struct pd_kernel_sample *ret)
{
	if (!pd_vec_reserve(&ret->frames, raw->frame_count) ||
	    !pd_vec_reserve(&ret->branches, raw->branch_count))
		return false;
	for (size_t i = 0; i < raw->frame_count; i++) {
		const struct spot spot = spot_at(locator, raw->frames[i]);
		ret->frames.items[i] = i ? spot.end : spot.start;
	}
	ret->raw = *raw;
	ret->raw.frames = ret->frames.items;
	ret->raw.branches = ret->branches.items;
	ret->raw.branch_count = unpatch_branches(locator, raw, ret->branches.items);
	return true;
}
