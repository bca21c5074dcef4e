/*
 * The note has no version field, and two layouts exist: fixed-width fields from BOLT 16, and LEB128
 * differences from BOLT 19 and 22. Each is tried, and the right one is that which ends exactly
 * where the note does. If neither does, the error is that of the one that got further.
 */
#include "edit/bolt_note.h"

#include "base/sort.h"

#define FIXED_WIDTH_BRANCH_BIT 0x80000000u

struct reader {
	struct pd_cursor cur;
	struct pd_bolt_note *note;
	uint64_t position; /* the packed layout's running address */
	bool out_of_memory;
};

void pd_bolt_note_deinit(struct pd_bolt_note *note)
{
	pd_vec_free(&note->fragments);
	pd_vec_free(&note->entries);
}

static void check_memory(struct reader *reader, bool succeeded)
{
	if (succeeded)
		return;
	reader->out_of_memory = true;
	pd_cursor_fail(&reader->cur, "out of memory");
}

static void add_entry(struct reader *reader, uint64_t in, uint64_t out, bool is_branch)
{
	if (in > UINT32_MAX || out > UINT32_MAX)
		pd_cursor_fail(&reader->cur, "an offset is too large for a function");
	const struct pd_bolt_note_entry entry = { (uint32_t)in, (uint32_t)out, is_branch };
	check_memory(reader, pd_vec_push(&reader->note->entries, entry));
}

static void add_fragment(struct reader *reader, uint64_t address, size_t first_entry, uint32_t hot)
{
	struct pd_bolt_note *note = reader->note;
	const struct pd_bolt_fragment fragment = {
		address, first_entry, note->entries.count, { hot, hot }
	};
	check_memory(reader, pd_vec_push(&note->fragments, fragment));
}

static uint32_t fragment_at(struct reader *reader, uint64_t address)
{
	const struct pd_bolt_note *note = reader->note;
	const size_t index = pd_vec_count_below(&note->fragments, address);
	if (index == note->fragments.count || note->fragments.items[index].address != address)
		return pd_cursor_fail(&reader->cur, "a cold part is linked to no fragment");
	return (uint32_t)index;
}

/* BOLT 16's layout: the fragments in address order, then the addresses of cold and hot pairs. */
static void read_fixed_width(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	struct pd_bolt_note *note = reader->note;
	for (uint32_t i = 0, count = pd_cursor_u32(cur); i < count && !cur->why; i++) {
		const uint64_t address = pd_cursor_u64(cur);
		const size_t first = note->entries.count;
		if (i && address <= pd_vec_last(&note->fragments)->address)
			pd_cursor_fail(cur, "the fragments are out of order");
		for (uint32_t left = pd_cursor_u32(cur); left && !cur->why; left--) {
			const uint32_t out = pd_cursor_u32(cur);
			const uint32_t in = pd_cursor_u32(cur);
			add_entry(reader, in & ~FIXED_WIDTH_BRANCH_BIT, out,
				  in & FIXED_WIDTH_BRANCH_BIT);
		}
		add_fragment(reader, address, first, i);
	}
	for (uint32_t left = pd_cursor_u32(cur); left && !cur->why; left--) {
		const uint32_t cold = fragment_at(reader, pd_cursor_u64(cur));
		const uint32_t hot = fragment_at(reader, pd_cursor_u64(cur));
		if (!cur->why)
			note->fragments.items[cold].hot[0] = note->fragments.items[cold].hot[1] =
				hot;
	}
}

/*
 * Reads the entries of the fragment at `address`. An entry's value is its input offset times 2,
 * plus 1 for a branch. The first `unmoved` entries store only that bit, since their input offset is
 * their output offset plus `skew`. The others store the difference from the previous value.
 */
static void read_packed_entries(struct reader *reader, uint64_t address, uint64_t skew)
{
	struct pd_cursor *cur = &reader->cur;
	const uint64_t count = pd_cursor_uleb(cur);
	const uint64_t unmoved = pd_cursor_uleb32(cur);
	const struct pd_bytes flags = pd_cursor_bytes(
		cur, (unmoved + 7) / 8, "the branch flags run past the end of the note");
	uint64_t value = 0;
	for (uint64_t i = 0; i < count && !cur->why; i++) {
		reader->position += pd_cursor_uleb(cur);
		const uint64_t out = reader->position - address;
		if (i < unmoved)
			value = (out + skew) * 2 + (flags.data[i / 8] >> (i % 8) & 1);
		else
			value += (uint64_t)pd_cursor_sleb(cur);
		if (!(value & 1)) {
			pd_cursor_u64(cur);  /* the block's hash */
			pd_cursor_uleb(cur); /* and its number */
		}
		add_entry(reader, value >> 1, out, value & 1);
	}
}

static void read_packed_table(struct reader *reader, bool is_hot)
{
	struct pd_cursor *cur = &reader->cur;
	uint32_t hot = 0;
	for (uint32_t i = 0, count = pd_cursor_uleb32(cur); i < count && !cur->why; i++) {
		const uint64_t address = reader->position += pd_cursor_uleb(cur);
		const size_t first = reader->note->entries.count;
		uint64_t skew = 0, other_entry_points = 0;
		if (is_hot) {
			hot = i;
			pd_cursor_u64(cur);  /* the function's hash */
			pd_cursor_uleb(cur); /* and its count of blocks */
			other_entry_points = pd_cursor_uleb(cur);
		} else {
			hot += (uint32_t)pd_cursor_uleb(cur);
			skew = pd_cursor_uleb(cur);
		}
		read_packed_entries(reader, address, skew);
		for (; other_entry_points && !cur->why; other_entry_points--)
			pd_cursor_uleb(cur);
		add_fragment(reader, address, first, hot);
	}
}

/*
 * Turns the number by which a cold part names its hot one into an index, in both ways: BOLT 22
 * counts only the hot fragments, and BOLT 19 counts all fragments in address order.
 */
static void resolve_hot_numbers(struct reader *reader, size_t hot_count)
{
	struct pd_bolt_fragment *fragments = reader->note->fragments.items;
	const size_t count = reader->note->fragments.count;
	PD_FREE struct pd_keyed *order = pd_alloc_array(count, sizeof(*order));
	for (uint32_t i = 0; order && i < count; i++)
		order[i] = (struct pd_keyed){ fragments[i].address, i };
	check_memory(reader, order && pd_sort_by_key(order, count, sizeof(*order)));
	for (size_t i = hot_count; order && i < count; i++) {
		const uint32_t number = fragments[i].hot[0];
		fragments[i].hot[0] = number < hot_count ? number : PD_NONE;
		fragments[i].hot[1] = number < count && order[number].index < hot_count
					      ? order[number].index
					      : PD_NONE;
	}
}

/* BOLT 19 and 22: deltas in LEB128, the hot table and then the cold one. */
static void read_packed(struct reader *reader)
{
	read_packed_table(reader, true);
	const size_t hot_count = reader->note->fragments.count;
	read_packed_table(reader, false);
	if (!reader->cur.why)
		resolve_hot_numbers(reader, hot_count);
}

static struct pd_cursor payload_of(const struct pd_section *section)
{
	struct pd_cursor cur = pd_cursor_at(section, 0);
	const uint32_t name_size = pd_cursor_u32(&cur);
	const uint32_t size = pd_cursor_u32(&cur);
	const uint32_t type = pd_cursor_u32(&cur);
	const struct pd_bytes name = pd_cursor_bytes(&cur, 8, "the header is cut short");
	if (name_size != 5 || type != 1 || !pd_bytes_starts(name, "BOLT"))
		pd_cursor_fail_at(&cur, cur.end - section->size,
				  "this is not the header that BOLT writes");
	else if (size > pd_cursor_left(&cur))
		pd_cursor_fail(&cur, "the note is shorter than its header says");
	else
		cur.end = cur.pos + size;
	return cur;
}

struct pd_error *pd_bolt_note_read(const struct pd_section *section, struct pd_bolt_note *ret)
{

	static void (*const layouts[])(struct reader *) = { read_packed, read_fixed_width };
	const struct pd_cursor payload = payload_of(section);
	struct pd_cursor furthest = payload;
	for (size_t i = 0; i < PD_COUNT(layouts) && !payload.why; i++) {
		struct reader reader = { .cur = payload, .note = ret };
		ret->fragments.count = ret->entries.count = 0;
		layouts[i](&reader);
		if (reader.out_of_memory)
			return pd_no_memory();
		if (pd_cursor_left(&reader.cur))
			pd_cursor_fail(&reader.cur, "bytes are left over after the tables");
		if (!reader.cur.why)
			return NULL;
		if (!furthest.why || reader.cur.why_pos > furthest.why_pos)
			furthest = reader.cur;
	}
	return pd_cursor_advise(
		&furthest,
		"the note is damaged, or is not from BOLT 16, 19 or 22; run BOLT again, or give a map with --relocate");
}
