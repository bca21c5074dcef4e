#include "pgo/perf/brstack.h"

#include <endian.h>

#define KEY_BYTES (PD_ITEM_WORDS * sizeof(uint64_t))
#define MIN_FLAG_BYTES (sizeof("/P/-/-") - 1)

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

/*
 * Sets `key` to the item at `text`, assuming it is as long as the last one, and returns its slot.
 */
PD_INLINE struct pd_cached_branch *slot_for(struct pd_brstack_reader *reader, const uint8_t *text,
					    uint64_t key[PD_ITEM_WORDS])
{
	memcpy(key, text, KEY_BYTES);
	uint64_t hash = 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < PD_ITEM_WORDS; i++) {
		key[i] &= reader->mask[i];
		hash += key[i] * (0x9e3779b97f4a7c15 + 2 * i * 0x632be59bd9b4e019);
	}
	return &reader->items[hash / (UINT64_MAX / PD_BRSTACK_CACHE_SLOTS + 1)];
}

/* Parses "0xFROM/0xTO" and caches it. Returns its length, or 0 if the text starts otherwise. */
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
		struct pd_cached_branch item = { .from = ret->from, .to = ret->to };
		struct pd_cached_branch *slot = slot_for(reader, text.data, item.text);
		*slot = item;
	}
	return length;
}

/* The same as convert, through the cache. */
PD_INLINE size_t take_addresses(struct pd_brstack_reader *reader, struct pd_bytes text,
				struct pd_raw_branch *ret)
{
	if (pd_unlikely(text.size < KEY_BYTES || !reader->length))
		return convert(reader, text, ret);
	uint64_t key[PD_ITEM_WORDS];
	const struct pd_cached_branch *slot = slot_for(reader, text.data, key);
	if (pd_unlikely(!key[0] || memcmp(slot->text, key, KEY_BYTES) != 0))
		return convert(reader, text, ret);
	ret->from = slot->from;
	ret->to = slot->to;
	return reader->length - 1;
}

/*
 * The position of the first space or control character from `at` on, or else the end. Eight bytes
 * are tested at once: subtracting 0x21 sets the top bit of each byte that is below it.
 */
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
	size_t count = 0, first_flags = SIZE_MAX, flags = 0;
	for (size_t length;
	     count < room && (length = take_addresses(reader, items, &ret[count]));) {
		size_t end = end_of_word(items, length);
		flags = end - length;
		first_flags = first_flags == SIZE_MAX ? flags : first_flags;
		/* An N among the first flags, as in "/PN/", marks a branch that was not taken. */
		count += flags < 3 || items.data[length + 2] != 'N';
		while (end < items.size && items.data[end] <= ' ')
			end++;
		items = (struct pd_bytes){ items.data + end, items.size - end };
	}
	/*
	 * The line was cut off if its last item has fewer flags than its first. If it has none at
	 * all, its target may have lost digits too, so it is left out.
	 */
	const bool has_lost_flags =
		first_flags != SIZE_MAX && flags < PD_MIN(first_flags, MIN_FLAG_BYTES);
	*is_cut = has_lost_flags || first_flags == SIZE_MAX ||
		  (count < room && items.size && items.data[0] == '0');
	return count - (has_lost_flags && !flags);
}
