#include "pgo/bolt/convert.h"

#include "object/elf/symbols.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/profile/rewrite.h"

/*
 * Adds a frame for each node of the function's inline tree, and stores their indices in `frames`.
 */
static bool add_frames(const struct pd_bolt_profile *bolt,
		       const struct pd_bolt_yaml_function *function, uint32_t *frames,
		       struct pd_profile *profile)
{
	const struct pd_bytes own = pd_source_name(pd_bolt_symbol_name(function->name));
	size_t count = 0;
	pd_bolt_each(node, &bolt->nodes, function->nodes) {
		const uint64_t guid = bolt->guids.items[node->function];
		const uint32_t name = pd_profile_name(
			profile, guid,
			!count && guid == pd_guid(own) ? own : (struct pd_bytes){ 0 });
		const struct pd_profile_location call = { node->callsite, 0 };
		const uint32_t number =
			!count ? pd_profile_root(profile, name)
			       : pd_profile_child(
					 profile,
					 pd_profile_site(profile, frames[node->parent], call), name,
					 PD_PROFILE_INLINED);
		if (number == PD_NONE)
			return false;
		struct pd_profile_frame *frame = &profile->frames.items[frames[count++] = number];
		frame->is_listed = frame->has_checksum = true;
		frame->checksum =
			bolt->checksums.items[bolt->checksum_numbers.items[node->function]];
	}
	return true;
}

static bool add_block(const struct pd_bolt_profile *bolt, const struct pd_bolt_block *block,
		      const uint32_t *frames, struct pd_profile *profile)
{
	bool succeeded = true;
	pd_bolt_each(probes, &bolt->probes, block->probes) {
		pd_bolt_each(node, &bolt->numbers, probes->nodes) {
			pd_bolt_each(index, &bolt->numbers, probes->indices)
				succeeded &= pd_profile_count(profile, frames[*node],
							      (struct pd_profile_location){
								      (uint32_t)*index, 0 },
							      block->count) != PD_NONE;
		}
	}
	pd_bolt_each(call, &bolt->calls, block->calls)
		succeeded &= !call->probe ||
			     pd_profile_count(profile, frames[call->node],
					      (struct pd_profile_location){ call->probe, 0 },
					      call->count) != PD_NONE;
	return succeeded;
}

struct pd_error *pd_bolt_to_profile(const struct pd_bolt_profile *bolt, struct pd_profile *ret)
{
	if (!bolt->nodes.count)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: this BOLT profile has no probes to compare; add them with --bolt-profile=%s --fill-probes and the binary that was profiled",
			bolt->path, bolt->path);
	PD_FREE uint32_t *frames = pd_alloc_array(bolt->nodes.count, sizeof(*frames));
	bool succeeded = frames;
	pd_vec_each(function, &bolt->functions) {
		succeeded = succeeded && add_frames(bolt, function, frames, ret);
		pd_bolt_each(block, &bolt->blocks, function->blocks)
			succeeded = succeeded && add_block(bolt, block, frames, ret);
	}
	if (!succeeded)
		return pd_no_memory();
	pd_profile_sum_totals(ret);
	return NULL;
}
