/*
 * Follows the sampled call stacks from one binary into another; crossings.h states the problem. A
 * part is the profile of one binary, and a crossing is a call that leads from one part into
 * another.
 */
#include "pgo/generate/crossings.h"

#include "object/isa/sweep.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

/* Where a node of the call stacks (pgo/samples/stacks.h) lies in the profile of its binary. */
struct position {
	uint32_t part;	   /* PD_NONE if its binary has no profile */
	uint32_t frame;	   /* of the function that it is in, or PD_NONE */
	uint32_t site;	   /* of a call, or PD_NONE */
	uint32_t crossing; /* the crossing by which its context entered the part */
	uint32_t entry;	   /* the frame at which that context entered it */
	uint32_t exit;	   /* the crossing that this call is, once it is found to be one */
};

struct finder {
	struct pd_profile_parts *parts;
	const struct pd_stack_node *nodes;
	size_t count;
	bool for_inlining;
	struct position *positions;
	struct pd_u64map targets; /* the calls that the profiles have, by target_key */
};

void pd_profile_parts_deinit(struct pd_profile_parts *parts)
{
	pd_vec_each(part, parts) {
		pd_paths_deinit(&part->paths);
		pd_profile_deinit(&part->profile);
		pd_vec_free(&part->shares);
	}
	pd_vec_free(parts);
	pd_vec_free(&parts->crossings);
	free(parts->contexts);
}

static void finder_deinit(struct finder *finder)
{
	free(finder->positions);
	pd_u64map_deinit(&finder->targets);
}

struct pd_error *pd_add_stack_contexts(struct pd_profile_parts *parts, struct pd_profile_part *part)
{
	const struct pd_stacks *stacks = &parts->binaries->stacks;
	struct pd_samples *samples = part->samples;
	if (!parts->contexts &&
	    !(parts->contexts = pd_alloc_array(stacks->nodes.count, sizeof(*parts->contexts))))
		return pd_no_memory();
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct pd_stack_node *node = &stacks->nodes.items[i];
		if (node->binary != samples->number || !node->is_call)
			continue;
		const bool is_entry = node->parent == PD_NONE ||
				      stacks->nodes.items[node->parent].binary != node->binary;
		const struct pd_context context = {
			.call = pd_address_of_offset(&samples->code, node->offset),
			.parent = is_entry ? 0 : parts->contexts[node->parent],
		};
		parts->contexts[i] = (uint32_t)samples->contexts.count;
		if (!pd_vec_push(&samples->contexts, context))
			return pd_no_memory();
	}
	return NULL;
}

/* A call as its function, its location and its callee, in whichever context. */
static uint64_t target_key(const struct pd_profile *profile, uint32_t site, uint64_t callee)
{
	const struct pd_profile_site *call = &profile->sites.items[site];
	const uint64_t caller = pd_profile_name_of(profile, call->frame)->guid;
	return pd_hash_mix(pd_hash_mix(caller ^ pd_location_key(call->location)) ^ callee);
}

static bool list_targets(struct finder *finder, const struct pd_profile *profile)
{
	for (uint32_t site = 0; site < profile->sites.count; site++) {
		pd_profile_each(target, &profile->targets,
				profile->sites.items[site].first_target) {
			const uint64_t callee = profile->names.items[target->name].guid;
			if (pd_u64map_number(&finder->targets, target_key(profile, site, callee)) ==
			    PD_NONE)
				return false;
		}
	}
	return true;
}

/* The function that holds a node, as a region of its code. Or NULL. */
static const struct pd_code_region *region_of(const struct pd_profile_part *part,
					      const struct pd_stack_node *node)
{
	const struct pd_instructions *code = &part->samples->code;
	return pd_region_at(&code->map, pd_address_of_offset(code, node->offset));
}

/* The frame of a node's function under a site, or at the root if that is PD_NONE. Or PD_NONE. */
static uint32_t frame_of(const struct pd_profile_part *part, const struct pd_stack_node *node,
			 uint32_t site)
{
	const struct pd_profile *profile = &part->profile;
	const struct pd_symbols *symbols = part->samples->code.symbols;
	const struct pd_code_region *region = region_of(part, node);
	if (!region)
		return PD_NONE;
	size_t at = pd_vec_count_below(&symbols->by_address, region->start);
	for (const struct pd_symbol *alias; (alias = pd_next_alias(symbols, region->start, &at));) {
		const struct pd_bytes text = pd_source_name(alias->name);
		const uint32_t name = pd_profile_find_name(
			profile, text.size == alias->name.size ? alias->guid : pd_guid(text));
		const uint32_t frame =
			site == PD_NONE
				? pd_profile_find_root(profile, name)
				: pd_profile_find_child(profile, profile->sites.items[site].frame,
							profile->sites.items[site].location, name);
		if (name != PD_NONE && frame != PD_NONE)
			return frame;
	}
	return PD_NONE;
}

static uint32_t root_of(const struct pd_profile *profile, uint32_t frame)
{
	while (profile->frames.items[frame].parent != PD_NONE)
		frame = profile->frames.items[frame].parent;
	return frame;
}

/* Finds each node's frame and site in its own part. */
static bool find_positions(struct finder *finder)
{
	struct pd_profile_parts *parts = finder->parts;
	PD_FREE uint32_t *part_of = pd_alloc_array(parts->binaries->list.count, sizeof(*part_of));
	if (!part_of)
		return false;
	memset(part_of, 0xff, parts->binaries->list.count * sizeof(*part_of));
	for (uint32_t i = 0; i < parts->count; i++)
		part_of[parts->items[i].samples->number] = i;
	for (size_t i = 0; i < finder->count; i++) {
		const struct pd_stack_node *node = &finder->nodes[i];
		struct position *position = &finder->positions[i];
		*position = (struct position){ part_of[node->binary], PD_NONE, PD_NONE,
					       .entry = PD_NONE };
		if (position->part == PD_NONE)
			continue;
		struct pd_profile_part *part = &parts->items[position->part];
		const uint32_t path =
			node->is_call ? part->paths.of_contexts[parts->contexts[i]] : PD_NO_CALLER;
		if (path != PD_NO_CALLER &&
		    (position->site = pd_path_site(&part->paths, path)) == PD_NONE)
			return false;
		const bool has_own_caller = node->parent != PD_NONE &&
					    finder->nodes[node->parent].binary == node->binary;
		position->frame =
			frame_of(part, node,
				 has_own_caller ? finder->positions[node->parent].site : PD_NONE);
	}
	return true;
}

static struct pd_callee callee_of(const struct finder *finder, uint32_t call)
{
	const struct pd_instructions *code =
		&finder->parts->items[finder->positions[call].part].samples->code;
	const uint64_t address = pd_address_of_offset(code, finder->nodes[call].offset);
	return pd_callee_of(&code->linkage, pd_instruction_at(&code->arch, code->elf, address));
}

/* Whether a node is in another part than its caller, and both are in their profiles. */
static bool is_across(const struct finder *finder, size_t number)
{
	const struct pd_stack_node *node = &finder->nodes[number];
	return node->parent != PD_NONE && finder->nodes[node->parent].binary != node->binary &&
	       finder->positions[node->parent].site != PD_NONE &&
	       finder->positions[number].frame != PD_NONE;
}

static uint64_t guid_of(const struct finder *finder, size_t number)
{
	const struct position *position = &finder->positions[number];
	return pd_profile_name_of(&finder->parts->items[position->part].profile, position->frame)
		->guid;
}

static uint64_t key_of(const struct finder *finder, size_t callee)
{
	const struct position *call = &finder->positions[finder->nodes[callee].parent];
	return target_key(&finder->parts->items[call->part].profile, call->site,
			  guid_of(finder, callee));
}

/*
 * Whether a node's function has certainly set up its stack frame there, so that the next node on
 * the stack is its caller. That is so if it is making a call, or if it sets the frame up before its
 * first branch and is not in its epilogue.
 */
static bool has_frame(const struct pd_profile_part *part, const struct pd_stack_node *node)
{
	struct pd_instructions *code = &part->samples->code;
	if (node->is_call || pd_kind_at(code, node->offset) != PD_INSN_OTHER)
		return node->is_call;
	const struct pd_code_region *region = region_of(part, node);
	const struct pd_bytes bytes = pd_region_code(&code->map, region);
	const uint64_t end = pd_address_of_offset(code, node->offset);
	struct pd_sweep sweep;
	pd_sweep_init(&sweep, &code->arch);
	for (uint64_t address = region->start; address < end;) {
		const struct pd_instruction instruction = pd_sweep_next(
			&sweep, pd_bytes_skip(bytes, address - region->start), address);
		if (instruction.frame == PD_FRAME_ENTERED || instruction.kind != PD_INSN_OTHER)
			return instruction.frame == PD_FRAME_ENTERED;
		address += instruction.size;
	}
	return false;
}

/*
 * Adds the calls that ran too seldom to be in a profile: those whose relocation names the function,
 * and indirect ones that are right above its frame. Folded stacks take any call that is, since they
 * name no target.
 */
static bool add_seen_targets(struct finder *finder)
{
	for (size_t i = 0; i < finder->count; i++) {
		if (!is_across(finder, i) ||
		    pd_u64map_get(&finder->targets, key_of(finder, i)) != PD_NONE)
			continue;
		const struct pd_callee callee = callee_of(finder, finder->nodes[i].parent);
		const struct pd_profile_part *part =
			&finder->parts->items[finder->positions[i].part];
		const struct pd_symbols *symbols = part->samples->code.symbols;
		const uint64_t start = region_of(part, &finder->nodes[i])->start;
		bool is_known =
			(pd_is_open(callee) || finder->parts->binaries->options->is_folded) &&
			has_frame(part, &finder->nodes[i]);
		size_t at = pd_vec_count_below(&symbols->by_address, start);
		for (const struct pd_symbol *alias; (alias = pd_next_alias(symbols, start, &at));)
			is_known |= pd_bytes_equal(alias->name, callee.name);
		if (is_known && pd_u64map_number(&finder->targets, key_of(finder, i)) == PD_NONE)
			return false;
	}
	return true;
}

/* Whether the caller's binary was compiled from the callee too, as with an inline function. */
static bool can_inline(const struct finder *finder, size_t callee)
{
	const struct position *position = &finder->positions[callee];
	const struct pd_profile_parts *parts = finder->parts;
	const struct pd_samples *caller =
		parts->items[finder->positions[finder->nodes[callee].parent].part].samples;
	const struct pd_descriptor *own =
		pd_descriptor_of(pd_binary_names(pd_binary_of(caller)), guid_of(finder, callee));
	return own &&
	       own->desc.checksum ==
		       parts->items[position->part].profile.frames.items[position->frame].checksum;
}

/* Sets the crossing that a node is under, which is its caller's or else the call itself. */
static bool follow(struct finder *finder, size_t number)
{
	struct position *position = &finder->positions[number];
	const struct pd_stack_node *node = &finder->nodes[number];
	struct position *call = node->parent == PD_NONE ? NULL : &finder->positions[node->parent];
	if (!call || call->site == PD_NONE)
		return true;
	/* A context that was cut or shortened no longer reaches back to its crossing. */
	const struct pd_profile *profile = &finder->parts->items[call->part].profile;
	const uint32_t outer =
		call->crossing != PD_NOT_CROSSED &&
				root_of(profile, profile->sites.items[call->site].frame) ==
					call->entry
			? call->crossing
			: PD_NOT_CROSSED;
	if (call->part == position->part) {
		position->crossing = outer;
		position->entry = call->entry;
		return true;
	}
	if (!is_across(finder, number) ||
	    pd_u64map_get(&finder->targets, key_of(finder, number)) == PD_NONE ||
	    (finder->for_inlining && !can_inline(finder, number)))
		return true;
	if (call->exit == PD_NOT_CROSSED) {
		call->exit = (uint32_t)finder->parts->crossings.count;
		if (!pd_vec_push(&finder->parts->crossings,
				 (struct pd_crossing){ call->part, call->site, outer }))
			return false;
	}
	position->crossing = call->exit;
	position->entry = position->frame;
	return true;
}

/*
 * Until now, each share's `to` has held its weight. This adds up the shares of one frame and
 * crossing, and lays those of each frame end to end, as ranges from `from` to `to`.
 */
static bool line_up(struct pd_profile_part *part)
{
	if (!pd_vec_sort_by_key(&part->shares))
		return false;
	struct pd_share *shares = part->shares.items;
	size_t kept = 0;
	for (size_t i = 0; i < part->shares.count;) {
		const uint64_t frame = shares[i].key >> 32;
		const size_t first = kept;
		uint64_t whole = 0;
		for (; i < part->shares.count && shares[i].key >> 32 == frame; i++) {
			const struct pd_share share = shares[i];
			if (kept == first || shares[kept - 1].key != share.key)
				shares[kept++] = (struct pd_share){ share.key, .from = whole };
			pd_saturating_add(&whole, PD_MAX(share.to, 1));
			shares[kept - 1].to = whole;
		}
		for (size_t j = first; j < kept; j++)
			shares[j].whole = whole;
	}
	part->shares.count = kept;
	return true;
}

struct pd_error *pd_find_crossings(struct pd_profile_parts *parts, bool for_inlining)
{
	const struct pd_stacks *stacks = &parts->binaries->stacks;
	PD_SCOPED(finder) finder = {
		.parts = parts,
		.nodes = stacks->nodes.items,
		.count = stacks->nodes.count,
		.for_inlining = for_inlining,
		.positions = pd_alloc_array(stacks->nodes.count, sizeof(struct position)),
	};
	bool succeeded = finder.positions &&
			 pd_vec_push(&parts->crossings, (struct pd_crossing){ 0 }) &&
			 find_positions(&finder);
	pd_vec_each(part, parts)
		succeeded = succeeded && list_targets(&finder, &part->profile);
	succeeded = succeeded && add_seen_targets(&finder);
	for (size_t i = 0; succeeded && i < finder.count; i++) {
		const struct position *position = &finder.positions[i];
		succeeded = follow(&finder, i) &&
			    (position->frame == PD_NONE ||
			     pd_vec_push(&parts->items[position->part].shares,
					 (struct pd_share){
						 pd_pair(position->frame, position->crossing),
						 .to = finder.nodes[i].weight }));
	}
	pd_vec_each(part, parts)
		succeeded = succeeded && line_up(part);
	return succeeded ? NULL : pd_no_memory();
}
