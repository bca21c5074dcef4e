#include "edit/bolt_note.h"

#include "base/sort.h"

#define OLD_BRANCH_BIT 0x80000000u

struct reader {
	struct pd_cursor cur;
	struct pd_bat *bat;
	uint64_t position; /* the packed layout's running address */
	bool out_of_memory;
};

void pd_bat_deinit(struct pd_bat *bat)
{
	pd_vec_free(&bat->fragments);
	pd_vec_free(&bat->entries);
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
	const struct pd_bat_entry entry = { (uint32_t)in, (uint32_t)out, is_branch };
	check_memory(reader, pd_vec_push(&reader->bat->entries, entry));
}

static void add_fragment(struct reader *reader, uint64_t address, size_t first_entry, uint32_t hot)
{
	struct pd_bat *bat = reader->bat;
	const struct pd_bat_fragment fragment = {
		address, first_entry, bat->entries.count, { hot, hot }
	};
	check_memory(reader, pd_vec_push(&bat->fragments, fragment));
}

static uint32_t fragment_at(struct reader *reader, uint64_t address)
{
	const struct pd_bat *bat = reader->bat;
	const size_t index = pd_vec_count_below(&bat->fragments, address);
	if (index == bat->fragments.count || bat->fragments.items[index].address != address)
		return pd_cursor_fail(&reader->cur, "a cold part is linked to no fragment");
	return (uint32_t)index;
}

/* BOLT 16: fixed-width fields, fragments in address order. */
static void read_plain(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	struct pd_bat *bat = reader->bat;
	for (uint32_t i = 0, count = pd_cursor_u32(cur); i < count && !cur->why; i++) {
		const uint64_t address = pd_cursor_u64(cur);
		const size_t first = bat->entries.count;
		if (i && address <= pd_vec_last(&bat->fragments)->address)
			pd_cursor_fail(cur, "the fragments are out of order");
		for (uint32_t left = pd_cursor_u32(cur); left && !cur->why; left--) {
			const uint32_t out = pd_cursor_u32(cur);
			const uint32_t in = pd_cursor_u32(cur);
			add_entry(reader, in & ~OLD_BRANCH_BIT, out, in & OLD_BRANCH_BIT);
		}
		add_fragment(reader, address, first, i);
	}
	for (uint32_t left = pd_cursor_u32(cur); left && !cur->why; left--) {
		const uint32_t cold = fragment_at(reader, pd_cursor_u64(cur));
		const uint32_t hot = fragment_at(reader, pd_cursor_u64(cur));
		if (!cur->why)
			bat->fragments.items[cold].hot[0] = bat->fragments.items[cold].hot[1] = hot;
	}
}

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
		const size_t first = reader->bat->entries.count;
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

/* BOLT 22 numbers the hot fragments; BOLT 19 numbers all of them in address order. */
static void resolve_hot_numbers(struct reader *reader, size_t hot_count)
{
	struct pd_bat_fragment *fragments = reader->bat->fragments.items;
	const size_t count = reader->bat->fragments.count;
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
	const size_t hot_count = reader->bat->fragments.count;
	read_packed_table(reader, false);
	if (!reader->cur.why)
		resolve_hot_numbers(reader, hot_count);
}

static struct pd_cursor payload_of(const struct pd_section *note)
{
	struct pd_cursor cur = pd_cursor_at(note, 0);
	const uint32_t name_size = pd_cursor_u32(&cur);
	const uint32_t size = pd_cursor_u32(&cur);
	const uint32_t type = pd_cursor_u32(&cur);
	const struct pd_bytes name = pd_cursor_bytes(&cur, 8, "the header is cut short");
	if (name_size != 5 || type != 1 || !pd_bytes_starts(name, "BOLT"))
		pd_cursor_fail_at(&cur, cur.end - note->size,
				  "this is not the header that BOLT writes");
	else if (size > pd_cursor_left(&cur))
		pd_cursor_fail(&cur, "the note is shorter than its header says");
	else
		cur.end = cur.pos + size;
	return cur;
}

struct pd_error *pd_bat_read(const struct pd_section *note, struct pd_bat *ret)
{
	/* There is no version field: the right layout is the one that uses up the payload. */
	static void (*const layouts[])(struct reader *) = { read_packed, read_plain };
	const struct pd_cursor payload = payload_of(note);
	struct pd_cursor furthest = payload;
	for (size_t i = 0; i < PD_COUNT(layouts) && !payload.why; i++) {
		struct reader reader = { .cur = payload, .bat = ret };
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
