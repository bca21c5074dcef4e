#include "base/sort.h"

#include "base/vec.h"

#define MAX_DIGIT_BITS 11u

PD_INLINE uint64_t key_at(const uint8_t *items, size_t index, size_t item_size)
{
	uint64_t key;
	memcpy(&key, items + index * item_size, sizeof(key));
	return key;
}

struct digit {
	uint64_t origin; /* the smallest key */
	uint32_t shift, bits;
};

PD_INLINE void distribute(const uint8_t *from, uint8_t *to, size_t count, size_t item_size,
			  struct digit digit)
{
	const size_t mask = ((size_t)1 << digit.bits) - 1;
	size_t next[1u << MAX_DIGIT_BITS];
	memset(next, 0, (mask + 1) * sizeof(next[0]));
	for (size_t i = 0; i < count; i++)
		next[(key_at(from, i, item_size) - digit.origin) >> digit.shift & mask]++;
	for (size_t value = 0, start = 0; value <= mask; value++) {
		const size_t many = next[value];
		next[value] = start;
		start += many;
	}
	for (size_t i = 0; i < count; i++) {
		const size_t value =
			(key_at(from, i, item_size) - digit.origin) >> digit.shift & mask;
		memcpy(to + next[value]++ * item_size, from + i * item_size, item_size);
	}
}

/* A radix sort over only the bits in which the keys differ. */
PD_INLINE bool sort(uint8_t *items, size_t count, size_t item_size)
{
	uint64_t lowest = UINT64_MAX;
	uint64_t highest = 0;
	bool sorted = true;
	for (size_t i = 0; i < count; i++) {
		const uint64_t key = key_at(items, i, item_size);
		sorted &= key >= highest;
		lowest = PD_MIN(lowest, key);
		highest = PD_MAX(highest, key);
	}
	if (sorted)
		return true;

	PD_FREE_VEC PD_VEC(uint8_t) spare = { 0 };
	if (!pd_vec_reserve(&spare, count * item_size))
		return false;
	const uint32_t width = 64 - (uint32_t)__builtin_clzll(highest - lowest);
	const uint32_t widest = count < 256 ? 6 : MAX_DIGIT_BITS;
	const uint32_t passes = (width + widest - 1) / widest;
	struct digit digit = { lowest, 0, (width + passes - 1) / passes };
	uint8_t *from = items;
	uint8_t *to = spare.items;
	for (; digit.shift < width; digit.shift += digit.bits) {
		distribute(from, to, count, item_size, digit);
		uint8_t *const filled = to;
		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	return true;
}

bool pd_sort_by_key(void *items, size_t count, size_t item_size)
{
	/* A constant size turns each memcpy into a few moves. */
	switch (item_size) {
	case 8:
		return sort(items, count, 8);
	case 16:
		return sort(items, count, 16);
	case 24:
		return sort(items, count, 24);
	default:
		return sort(items, count, item_size);
	}
}

size_t pd_drop_repeated_keys(struct pd_keyed *items, size_t count)
{
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		if (!kept || items[kept - 1].key != items[i].key)
			items[kept++] = items[i];
	}
	return kept;
}
