/*
 * A radix sort, because qsort is too slow for tens of millions of addresses. The smallest key is
 * subtracted from all, so only the bits in which they differ need passes. Each pass is a counting
 * sort by one digit, from the lowest digit up. An array that does not fit in the cache is first
 * partitioned by its highest digit, and each part is then sorted within the cache.
 */
#include "base/sort.h"

#include "base/vec.h"

#define MAX_DIGIT_BITS 11u
#define PARTITION_BITS 8u
#define CACHED_BYTES ((size_t)1 << 20)

PD_INLINE uint64_t key_at(const uint8_t *items, size_t index, size_t item_size)
{
	uint64_t key;
	memcpy(&key, items + index * item_size, sizeof(key));
	return key;
}

/* A field of `bits` bits at `shift` in (key - origin). */
struct digit {
	uint64_t origin; /* the smallest key */
	uint32_t shift, bits;
};

/* One stable counting-sort pass. Afterwards next[v] is where the items with digit v end in `to`. */
PD_INLINE void distribute(const uint8_t *from, uint8_t *to, size_t count, size_t item_size,
			  struct digit digit, size_t *next)
{
	const size_t mask = ((size_t)1 << digit.bits) - 1;
	memset(next, 0, (mask + 1) * sizeof(next[0]));
	for (size_t i = 0; i < count; i++)
		next[(key_at(from, i, item_size) - digit.origin) >> digit.shift & mask]++;
	for (size_t value = 0, start = 0; value <= mask; value++) {
		const size_t size = next[value];
		next[value] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++) {
		const size_t value =
			(key_at(from, i, item_size) - digit.origin) >> digit.shift & mask;
		memcpy(to + next[value]++ * item_size, from + i * item_size, item_size);
	}
}

/* One digit that covers all bits in which the keys differ. It has 0 bits if they are sorted. */
PD_INLINE struct digit unsorted_bits(const uint8_t *items, size_t count, size_t item_size)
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
	return (struct digit){ lowest, 0,
			       sorted ? 0 : 64 - (uint32_t)__builtin_clzll(highest - lowest) };
}

/* Each pass moves the items to the other array. Returns the one that holds the result. */
PD_INLINE uint8_t *sort_by_digits(uint8_t *from, uint8_t *to, size_t count, size_t item_size,
				  struct digit all)
{
	if (!all.bits)
		return from;
	const uint32_t widest = count < 256 ? 6 : MAX_DIGIT_BITS;
	const uint32_t passes = (all.bits + widest - 1) / widest;
	struct digit digit = { all.origin, 0, (all.bits + passes - 1) / passes };
	size_t next[1u << MAX_DIGIT_BITS];
	for (; digit.shift < all.bits; digit.shift += digit.bits) {
		distribute(from, to, count, item_size, digit, next);
		uint8_t *const filled = to;
		to = from;
		from = filled;
	}
	return from;
}

PD_INLINE bool sort(uint8_t *items, size_t count, size_t item_size)
{
	const struct digit all = unsorted_bits(items, count, item_size);
	if (!all.bits)
		return true;
	PD_FREE_VEC PD_VEC(uint8_t) spare = { 0 };
	if (!pd_vec_reserve(&spare, count * item_size))
		return false;

	size_t ends[1u << PARTITION_BITS];
	ends[0] = count;
	const bool is_partitioned = count * item_size > CACHED_BYTES && all.bits > MAX_DIGIT_BITS;
	if (is_partitioned)
		distribute(items, spare.items, count, item_size,
			   (struct digit){ all.origin, all.bits - PARTITION_BITS, PARTITION_BITS },
			   ends);
	for (size_t part = 0, start = 0; start < count; start = ends[part++]) {
		const size_t size = ends[part] - start;
		uint8_t *const in_items = items + start * item_size;
		uint8_t *const in_spare = spare.items + start * item_size;
		const uint8_t *sorted = sort_by_digits(
			is_partitioned ? in_spare : in_items, is_partitioned ? in_items : in_spare,
			size, item_size,
			is_partitioned ? unsorted_bits(in_spare, size, item_size) : all);
		if (sorted != in_items)
			memcpy(in_items, sorted, size * item_size);
	}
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
