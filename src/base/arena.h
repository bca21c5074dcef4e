/* Many small allocations that are freed together. Zero-initialised is empty. */
#pragma once
#include "base/bytes.h"

struct pd_arena {
	struct pd_arena_block *newest;
	size_t left;  /* free bytes in the newest block */
	size_t total; /* bytes handed out so far */
};

/** Returns memory that is uninitialised and aligned for any type, or NULL when memory runs out. */
void *pd_arena_alloc(struct pd_arena *arena, size_t size);
/** Returns a copy with a NUL after it. Its data is NULL when memory runs out. */
struct pd_bytes pd_arena_copy(struct pd_arena *arena, struct pd_bytes bytes);
void pd_arena_deinit(struct pd_arena *arena);
