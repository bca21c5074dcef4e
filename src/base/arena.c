#include "base/arena.h"

#define BLOCK_BYTES ((size_t)64 << 10)
#define ALIGNMENT _Alignof(max_align_t)

struct pd_arena_block {
	struct pd_arena_block *older;
	_Alignas(ALIGNMENT) uint8_t bytes[];
};

void *pd_arena_alloc(struct pd_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = (size + ALIGNMENT - 1) & -ALIGNMENT;
	if (!arena->newest || size > arena->left) {
		const size_t room = PD_MAX(size, BLOCK_BYTES);
		struct pd_arena_block *block = malloc(sizeof(*block) + room);
		if (!block)
			return NULL;
		block->older = arena->newest;
		arena->newest = block;
		arena->left = room;
	}
	arena->left -= size;
	arena->total += size;
	return arena->newest->bytes + arena->left;
}

struct pd_bytes pd_arena_copy(struct pd_arena *arena, struct pd_bytes bytes)
{
	uint8_t *copy = pd_arena_alloc(arena, bytes.size + 1);
	if (!copy)
		return (struct pd_bytes){ 0 };
	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	return (struct pd_bytes){ copy, bytes.size };
}

void pd_arena_deinit(struct pd_arena *arena)
{
	while (arena->newest) {
		struct pd_arena_block *older = arena->newest->older;
		free(arena->newest);
		arena->newest = older;
	}
	*arena = (struct pd_arena){ 0 };
}
