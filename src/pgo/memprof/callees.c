/*
 * Works out which functions each call site calls. Four sources name callees: the profile's own
 * CalleeGuids, the allocation stacks that pass through the site, the direct calls in the binary,
 * and sampled indirect calls. All are gathered, and then those that mislead are dropped.
 *
 * For example, if main calls f, and f jumps to g, which allocates, the stack shows main calling g.
 * The binary shows that the site calls only f, so g is dropped.
 */
#include "base/numbering.h"
#include "pgo/memprof/link.h"
#include "pgo/profile/profile.h"
#include "pgo/samples/branch_callee.h"

static struct pd_error *add_callee(struct pd_memprof_link *link, struct pd_memprof_callee callee)
{
	const uint32_t id = pd_u64map_number(&link->callee_ids, callee.guid);
	const uint32_t index = pd_u64map_number(&link->callee_by_key, pd_pair(callee.site, id));
	if (id == PD_NONE || index == PD_NONE)
		return pd_no_memory();
	if (index == link->callees.count)
		return pd_vec_push(&link->callees, callee) ? NULL : pd_no_memory();
	link->callees.items[index].sources |= callee.sources;
	pd_saturating_add(&link->callees.items[index].samples, callee.samples);
	return NULL;
}

struct pd_error *pd_memprof_link_samples(struct pd_memprof_link *link,
					 const struct pd_samples *samples)
{
	pd_vec_each(branch, &samples->branches) {
		const uint32_t index = pd_u64map_get(&link->call_by_address, branch->from);
		if (index == PD_NONE || !link->calls.items[index].is_indirect || !branch->count)
			continue;
		const struct pd_branch_callee called = pd_callee_of_branch(samples, branch);
		struct pd_memprof_callee callee = { .samples = branch->count,
						    .site = link->calls.items[index].site,
						    .sources = PD_FROM_SAMPLES };
		PD_TRY(pd_memprof_identify(link, called.symbol, called.name, &callee.guid));
		if (callee.guid)
			PD_TRY(add_callee(link, callee));
	}
	return NULL;
}

/* Wherever a site's frames occur in a stack, the next frame inwards is in one of its callees. */
static struct pd_error *add_from_stack(struct pd_memprof_link *link, struct pd_memprof_stack stack)
{
	const struct pd_memprof *memprof = link->memprof;
	const size_t end = (size_t)stack.first + stack.count;
	for (size_t first = (size_t)stack.first + 1; first < end; first++) {
		struct pd_memprof_callee callee = {
			.guid = pd_memprof_function_of(memprof, first - 1)->guid,
			.sources = PD_FROM_STACK,
		};
		uint32_t chain = PD_EMPTY_CHAIN;
		for (size_t i = first; i < end && chain != PD_NONE; i++) {
			chain = pd_memprof_follow(memprof, chain, memprof->frames.items[i].place);
			callee.site = pd_memprof_find_site(memprof, chain);
			if (callee.site != PD_NONE)
				PD_TRY(add_callee(link, callee));
		}
	}
	return NULL;
}

static struct pd_error *gather(struct pd_memprof_link *link)
{
	const struct pd_memprof *memprof = link->memprof;
	pd_vec_each(entry, &memprof->entries) {
		for (uint32_t i = 0; i < entry->callee_count; i++) {
			const uint64_t guid = memprof->callees.items[entry->first_callee + i];
			PD_TRY(add_callee(link, (struct pd_memprof_callee){ guid, 0, entry->site,
									    PD_FROM_PROFILE }));
		}
	}
	pd_vec_each(allocation, &memprof->allocations) {
		PD_TRY(add_from_stack(link, allocation->stack));
	}
	pd_vec_each(call, &link->calls) {
		if (call->has_target)
			PD_TRY(add_callee(link,
					  (struct pd_memprof_callee){ call->target, 0, call->site,
								      PD_FROM_DIRECT_CALL }));
	}
	return NULL;
}

static bool knows_all_targets(const struct pd_memprof_link *link, const struct pd_linked_site *site)
{
	for (uint32_t i = 0; i < site->calls; i++) {
		if (!link->calls.items[site->first_call + i].has_target)
			return false;
	}
	return site->calls;
}

/*
 * Maps to 1 the GUID of each function that only a stack shows under an indirect call, and that the
 * binary also reaches by a tail call. The real callee may be the function with that tail call.
 */
static bool find_tail_callees(const struct pd_memprof_link *link, struct pd_u64map *ret)
{
	const struct pd_linkage *linkage = &link->linkage;
	pd_vec_each(callee, &link->callees) {
		const struct pd_linked_site *site = &link->sites[callee->site];
		if (callee->sources == PD_FROM_STACK && site->calls &&
		    !knows_all_targets(link, site) && !pd_u64map_at(ret, callee->guid))
			return false;
	}
	if (!ret->count || !linkage->symbols)
		return true;
	PD_SCOPED(pd_u64map) functions = { 0 };
	PD_FREE_VEC PD_VEC(struct pd_keyed) entries = { 0 };
	pd_vec_each(symbol, &linkage->symbols->list) {
		const uint32_t entry = pd_u64map_get(&link->function_by_entry, symbol->address);
		if (entry != PD_NONE && pd_u64map_find(ret, link->entry_guids.items[entry])->used &&
		    !(pd_u64map_at(&functions, symbol->address) &&
		      pd_vec_push(&entries, (struct pd_keyed){ symbol->address, entry })))
			return false;
	}
	pd_mark_all_tail_callees(linkage, &functions);
	pd_vec_each(entry, &entries) {
		if (pd_u64map_get(&functions, entry->key) == 1)
			pd_u64map_find(ret, link->entry_guids.items[entry->index])->value = 1;
	}
	return true;
}

/*
 * Moves the credible ones of a site's `candidates` to link->callees at `*kept`. A tail call leaves
 * no frame, so a stack can show a callee's callee: where the code names every target, the code is
 * believed. Several calls can also share a position, as a destructor and the unwinder do at a
 * closing brace: where stacks show which of them ran, the others are left out.
 */
static void keep_credible(struct pd_memprof_link *link, const struct pd_memprof_callee *candidates,
			  size_t count, const struct pd_u64map *tail_callees, uint32_t *kept)
{
	const uint32_t confirmed = PD_FROM_STACK | PD_FROM_DIRECT_CALL;
	struct pd_linked_site *site = &link->sites[candidates->site];
	const bool is_known = knows_all_targets(link, site);
	bool has_confirmed = false;
	for (size_t i = 0; i < count; i++)
		has_confirmed |= (candidates[i].sources & confirmed) == confirmed;

	site->first_callee = *kept;
	for (size_t i = 0; i < count; i++) {
		const uint32_t sources = candidates[i].sources;
		if (sources == PD_FROM_STACK &&
		    (is_known ||
		     (site->calls && pd_u64map_get(tail_callees, candidates[i].guid) == 1)))
			link->tail_calls++;
		else if (sources != PD_FROM_DIRECT_CALL || !has_confirmed)
			link->callees.items[(*kept)++] = candidates[i];
	}
	site->callees = *kept - site->first_callee;
}

static int by_site_and_guid(const void *left, const void *right)
{
	const struct pd_memprof_callee *a = left, *b = right;
	return a->site != b->site ? PD_COMPARE(a->site, b->site) : PD_COMPARE(a->guid, b->guid);
}

struct pd_error *pd_memprof_link_callees(struct pd_memprof_link *link)
{
	PD_TRY(gather(link));
	PD_SCOPED(pd_u64map) tail_callees = { 0 };
	if (!find_tail_callees(link, &tail_callees))
		return pd_no_memory();
	pd_vec_sort(&link->callees, by_site_and_guid);
	uint32_t kept = 0;
	for (size_t first = 0, end = 0; first < link->callees.count; first = end) {
		while (end < link->callees.count &&
		       link->callees.items[end].site == link->callees.items[first].site)
			end++;
		keep_credible(link, &link->callees.items[first], end - first, &tail_callees, &kept);
	}
	link->callees.count = kept;
	return NULL;
}
