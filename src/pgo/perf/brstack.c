#include "pgo/perf/brstack.h"

#include <endian.h>

#define KEY_BYTES (PD_ITEM_WORDS * sizeof(uint64_t))
#define FEWEST_FIELD_BYTES (sizeof("/P/-/-") - 1)

static bool take_number(struct pd_bytes *text, uint64_t *ret)
{
	if (text->size < 3 || text->data[0] != '0' || (text->data[1] | 0x20) != 'x')
		return false;
	const size_t digits = pd_scan_hex(pd_bytes_skip(*text, 2), ret);
	*text = pd_bytes_skip(*text, 2 + digits);
	return digits;
}

/* With -F dso, an address is followed by "(FILE)". */
static bool take_address(struct pd_bytes *text, uint64_t *ret)
{
	struct pd_bytes file;
	return take_number(text, ret) &&
	       (!pd_bytes_starts(*text, "(") || pd_bytes_cut(*text, ")", &file, text));
}

bool pd_brstack_find(struct pd_bytes line, struct pd_bytes *before, struct pd_bytes *items)
{
	for (*items = pd_bytes_trim(line); items->size; *items = pd_bytes_trim(*items)) {
		uint64_t address;
		struct pd_bytes rest = *items;
		if (take_number(&rest, &address) &&
		    (pd_bytes_starts(rest, "/") || pd_bytes_starts(rest, "("))) {
			*before = pd_bytes_head(line, (size_t)(items->data - line.data));
			return true;
		}
		pd_bytes_word(items);
	}
	return false;
}

/* The slot for the item at `text`, if that is as long as the last one. */
PD_INLINE struct pd_remembered_item *slot_for(struct pd_brstack_reader *reader, const uint8_t *text,
					      uint64_t key[PD_ITEM_WORDS])
{
	memcpy(key, text, KEY_BYTES);
	uint64_t hash = 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < PD_ITEM_WORDS; i++) {
		key[i] &= reader->mask[i];
		hash += key[i] * (0x9e3779b97f4a7c15 + 2 * i * 0x632be59bd9b4e019);
	}
	return &reader->items[hash / (UINT64_MAX / PD_REMEMBERED_ITEMS + 1)];
}

/* Returns the length of "0xFROM/0xTO", or 0. */
static __attribute__((noinline)) size_t convert(struct pd_brstack_reader *reader,
						struct pd_bytes text, struct pd_raw_branch *ret)
{
	struct pd_bytes rest = text;
	if (!take_address(&rest, &ret->from) || !pd_bytes_starts(rest, "/"))
		return 0;
	rest = pd_bytes_skip(rest, 1);
	if (!take_address(&rest, &ret->to))
		return 0;
	const size_t length = text.size - rest.size;
	if (length < KEY_BYTES && text.size >= KEY_BYTES) {
		reader->length = length + 1;
		memset(reader->mask, 0, KEY_BYTES);
		memset(reader->mask, 0xff, reader->length);
		struct pd_remembered_item item = { .from = ret->from, .to = ret->to };
		struct pd_remembered_item *slot = slot_for(reader, text.data, item.text);
		*slot = item;
	}
	return length;
}

PD_INLINE size_t take_ends(struct pd_brstack_reader *reader, struct pd_bytes text,
			   struct pd_raw_branch *ret)
{
	if (pd_unlikely(text.size < KEY_BYTES || !reader->length))
		return convert(reader, text, ret);
	uint64_t key[PD_ITEM_WORDS];
	const struct pd_remembered_item *slot = slot_for(reader, text.data, key);
	if (pd_unlikely(!key[0] || memcmp(slot->text, key, KEY_BYTES) != 0))
		return convert(reader, text, ret);
	ret->from = slot->from;
	ret->to = slot->to;
	return reader->length - 1;
}

/* The first space or control character from `at` on, or the end. */
PD_INLINE size_t end_of_word(struct pd_bytes text, size_t at)
{
	for (uint64_t eight; text.size - at >= sizeof(eight); at += sizeof(eight)) {
		memcpy(&eight, text.data + at, sizeof(eight));
		eight = le64toh(eight);
		const uint64_t low = (eight - 0x2121212121212121) & ~eight & 0x8080808080808080;
		if (low)
			return at + (size_t)__builtin_ctzll(low) / 8;
	}
	while (at < text.size && text.data[at] > ' ')
		at++;
	return at;
}

size_t pd_brstack_take(struct pd_brstack_reader *reader, struct pd_bytes items,
		       struct pd_raw_branch *ret, size_t room, bool *is_cut)
{
	size_t count = 0, first_fields = SIZE_MAX, fields = 0;
	for (size_t length; count < room && (length = take_ends(reader, items, &ret[count]));) {
		size_t end = end_of_word(items, length);
		fields = end - length;
		first_fields = first_fields == SIZE_MAX ? fields : first_fields;
		/* "/PN/": the branch was not taken. */
		count += fields < 3 || items.data[length + 2] != 'N';
		while (end < items.size && items.data[end] <= ' ')
			end++;
		items = (struct pd_bytes){ items.data + end, items.size - end };
	}
	/* Without fields after it, the last address may have lost digits. */
	const bool has_lost_fields =
		first_fields != SIZE_MAX && fields < PD_MIN(first_fields, FEWEST_FIELD_BYTES);
	*is_cut = has_lost_fields || first_fields == SIZE_MAX ||
		  (count < room && items.size && items.data[0] == '0');
	return count - (has_lost_fields && !fields);
}
