/* Asks early for memory that is about to be read, so that the waits for its parts overlap. */
#pragma once
#include "base/macros.h"

#define PD_CACHE_LINE ((size_t)64)

PD_INLINE void pd_prefetch(const void *memory, size_t size)
{
	const char *bytes = memory;
	for (size_t offset = 0; offset < size; offset += PD_CACHE_LINE)
		__builtin_prefetch(bytes + offset);
	/* The memory need not start at a line, so its end can be in one more. */
	if (size)
		__builtin_prefetch(bytes + size - 1);
}
