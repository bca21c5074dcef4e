#include "pgo/memprof/memprof.h"

#include "base/bounds.h"
#include "base/numbering.h"

void pd_memprof_deinit(struct pd_memprof *memprof)
{
	pd_vec_free(&memprof->functions);
	pd_vec_free(&memprof->places);
	pd_vec_free(&memprof->frames);
	pd_vec_free(&memprof->sites);
	pd_vec_free(&memprof->allocations);
	pd_vec_free(&memprof->entries);
	pd_vec_free(&memprof->callees);
	pd_u64map_deinit(&memprof->by_guid);
	pd_u64map_deinit(&memprof->positions);
	pd_u64map_deinit(&memprof->by_place);
	pd_u64map_deinit(&memprof->chains);
	pd_u64map_deinit(&memprof->site_by_chain);
	pd_u64map_deinit(&memprof->stack_chains);
	pd_u64map_deinit(&memprof->allocation_by_chain);
	pd_arena_deinit(&memprof->names);
	*memprof = (struct pd_memprof){ 0 };
}

uint32_t pd_memprof_function(struct pd_memprof *memprof, uint64_t guid, struct pd_bytes name)
{
	const uint32_t index = pd_vec_find_or_add(&memprof->functions, &memprof->by_guid, guid,
						  (struct pd_memprof_function){ .guid = guid });
	if (index == PD_NONE)
		return PD_NONE;
	struct pd_memprof_function *function = &memprof->functions.items[index];
	if (name.size && !function->name.size) {
		function->name = pd_arena_copy(&memprof->names, name);
		if (!function->name.data)
			return PD_NONE;
	}
	return index;
}

uint32_t pd_memprof_place(struct pd_memprof *memprof, struct pd_memprof_place place)
{
	const uint32_t position =
		pd_u64map_number(&memprof->positions, pd_pair(place.line_offset, place.column));
	if (place.function == PD_NONE || position == PD_NONE)
		return PD_NONE;
	return pd_vec_find_or_add(&memprof->places, &memprof->by_place,
				  pd_pair(place.function, position), place);
}

uint32_t pd_memprof_find_place(const struct pd_memprof *memprof, struct pd_memprof_place place)
{
	const uint32_t position =
		pd_u64map_get(&memprof->positions, pd_pair(place.line_offset, place.column));
	return pd_u64map_get(&memprof->by_place, pd_pair(place.function, position));
}

uint32_t pd_memprof_follow(const struct pd_memprof *memprof, uint32_t chain, uint32_t place)
{
	return pd_u64map_get(&memprof->chains, pd_pair(chain, place));
}

/**
 * Adds a stack to the trie `chains`, and gives its slot in `by_chain`. Equal stacks share a slot.
 */
static uint32_t *slot_of(const struct pd_memprof *memprof, struct pd_memprof_stack stack,
			 struct pd_u64map *chains, struct pd_u64map *by_chain)
{
	uint32_t chain = PD_EMPTY_CHAIN;
	for (uint32_t i = 0; i < stack.count && chain != PD_NONE; i++)
		chain = pd_u64map_number(
			chains, pd_pair(chain, memprof->frames.items[stack.first + i].place));
	return chain == PD_NONE ? NULL : pd_u64map_at(by_chain, chain);
}

uint32_t pd_memprof_site(struct pd_memprof *memprof, struct pd_memprof_stack frames)
{
	uint32_t *slot = slot_of(memprof, frames, &memprof->chains, &memprof->site_by_chain);
	if (slot && *slot == PD_NONE &&
	    pd_vec_push(&memprof->sites, (struct pd_memprof_site){ .frames = frames }))
		*slot = (uint32_t)memprof->sites.count - 1;
	return slot ? *slot : PD_NONE;
}

bool pd_memprof_add_allocation(struct pd_memprof *memprof, struct pd_memprof_allocation allocation)
{
	uint32_t *slot = slot_of(memprof, allocation.stack, &memprof->stack_chains,
				 &memprof->allocation_by_chain);
	if (!slot)
		return false;
	if (*slot != PD_NONE) {
		const struct pd_memprof_allocation *known = &memprof->allocations.items[*slot];
		if (known->total_size == allocation.total_size && known->count == allocation.count)
			return true;
	}
	/* The allocating call is the stack's frames up to the first that is not inlined. */
	struct pd_memprof_stack call = { allocation.stack.first, 1 };
	while (call.count < PD_MIN(allocation.stack.count, PD_MAX_INLINE_DEPTH) &&
	       memprof->frames.items[call.first + call.count - 1].is_inline)
		call.count++;
	allocation.site = pd_memprof_site(memprof, call);
	*slot = (uint32_t)memprof->allocations.count;
	return allocation.site != PD_NONE && pd_vec_push(&memprof->allocations, allocation);
}
