#include "base/vec.h"

#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define LARGEST_SMALL_PAGE ((size_t)64 << 10)

static void prefer_huge_pages(void *memory, size_t size)
{
	if (!memory || size < 2 * HUGE_PAGE)
		return;
	const size_t skipped = -(uintptr_t)memory % LARGEST_SMALL_PAGE;
	/* This is only a hint. If the kernel refuses it, the array is merely slower. */
	(void)madvise((char *)memory + skipped, (size - skipped) & -LARGEST_SMALL_PAGE,
		      MADV_HUGEPAGE);
}

bool pd_vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	size_t wanted;
	if (__builtin_add_overflow(count, extra, &wanted))
		return false;
	wanted = PD_MAX(wanted, PD_MAX(*capacity * 2, 8));

	void *memory;
	memcpy(&memory, items, sizeof(memory));
	const bool is_new = !memory;
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return false;
	if (is_new)
		prefer_huge_pages(memory, wanted * item_size);
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return true;
}

void *pd_alloc_array(size_t count, size_t item_size)
{
	void *memory = calloc(PD_MAX(count, 1), item_size);
	prefer_huge_pages(memory, count * item_size);
	return memory;
}
