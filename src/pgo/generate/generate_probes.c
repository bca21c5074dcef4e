/*
 * Counts runs and branches on pseudo probes. Only the probes of the code that ran are decoded.
 *
 * A probe belongs to a node of its function's inline tree, and a node reached through a given path
 * of calls is one frame of the profile. In a flat profile each probe gets the sum of the runs that
 * cover its address. In a context profile, each run adds to the block probes inside it and each
 * branch to the call probe at its source, in the frame for its context.
 */
#include "base/numbering.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/generate/call_probes.h"
#include "pgo/generate/checksums.h"
#include "pgo/generate/generate.h"
#include "pgo/generate/omissions.h"
#include "pgo/samples/binaries.h"
#include "pgo/samples/branch_callee.h"
#include "pgo/samples/coverage.h"
#include "pgo/samples/executed.h"
#include "probes/records/source.h"

#define ENTRY_PROBE 1

struct generator {
	struct pd_profile *profile;
	struct pd_paths *paths;
	const struct pd_samples *samples;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	bool is_folded;
	struct pd_ranges functions;	 /* the code of the functions that ran */
	struct pd_probe_set set;	 /* their probes, and those of every call */
	bool *is_omitted;		 /* for each node of the set; see omissions.h */
	PD_VEC(struct pd_keyed) by_node; /* indices of the set's probes, sorted by node */
	uint32_t *callers;		 /* paths->of_contexts */
	struct pd_u64map frames;	 /* from a path and a node to the profile's frame */
};

static void generator_deinit(struct generator *generator)
{
	pd_vec_free(&generator->functions);
	pd_probe_set_deinit(&generator->set);
	pd_vec_free(&generator->by_node);
	pd_u64map_deinit(&generator->frames);
	free(generator->is_omitted);
}

static struct pd_profile_location location_of(const struct pd_probe *probe)
{
	return (struct pd_profile_location){ probe->index, probe->discriminator };
}

static uint32_t name_of(struct generator *generator, const struct pd_node *node)
{
	return pd_profile_name(generator->profile, node->guid,
			       pd_name_of(generator->names, node->guid));
}

/*
 * The path to a node whose top-level function was called through `caller`. A call without an index
 * or in a function that is left out cuts it, since the compiler could not follow it. Folded stacks
 * need no index.
 */
static uint32_t path_to(struct generator *generator, uint32_t caller, uint32_t number)
{
	const struct pd_node *chain[PD_MAX_INLINE_DEPTH + 1];
	const struct pd_node *nodes = generator->set.nodes.items;
	const struct pd_node *top = &nodes[number];
	for (; top->depth && (top->callsite || generator->is_folded) &&
	       !generator->is_omitted[top->parent];
	     top = &nodes[top->parent])
		chain[top->depth] = top;
	uint32_t path = top->depth ? PD_NO_CALLER : caller;
	for (uint32_t depth = top->depth + 1; depth <= nodes[number].depth; depth++)
		path = pd_path_extend(generator->paths, path,
				      name_of(generator, &nodes[chain[depth]->parent]),
				      (struct pd_profile_location){ chain[depth]->callsite, 0 });
	return path;
}

static uint32_t frame_of(struct generator *generator, uint32_t caller, uint32_t node, bool *is_new)
{
	uint32_t *known = pd_u64map_at(&generator->frames, pd_pair(caller, node));
	*is_new = known && *known == PD_NONE;
	if (*is_new)
		*known = pd_path_frame(generator->paths, path_to(generator, caller, node),
				       name_of(generator, &generator->set.nodes.items[node]));
	return known ? *known : PD_NONE;
}

/* A probe just past the end of its function never runs, whatever code is there. */
static bool can_run(const struct generator *generator, const struct pd_probe *probe)
{
	const struct pd_source source = { .probes = generator->probes };
	return !generator->is_omitted[probe->node] &&
	       pd_source_home(&source, &generator->set, probe) == probe->address;
}

static const struct pd_probe *call_at(const struct generator *generator, uint64_t address)
{
	const struct pd_probe_set *set = &generator->set;
	for (size_t i = pd_vec_count_below(&set->probes, address);
	     i < set->probes.count && set->probes.items[i].address == address; i++) {
		if (set->probes.items[i].type != PD_BLOCK &&
		    can_run(generator, &set->probes.items[i]))
			return &set->probes.items[i];
	}
	return NULL;
}

/* Whether the function `guid` has one of the first probes at or after `address`. */
static bool has_probes_at(const struct generator *generator, uint64_t address, uint64_t guid)
{
	const struct pd_probe_set *set = &generator->set;
	const size_t first = pd_vec_count_below(&set->probes, address);
	for (size_t i = first; i < set->probes.count &&
			       set->probes.items[i].address == set->probes.items[first].address;
	     i++) {
		if (set->nodes.items[set->probes.items[i].node].guid == guid)
			return true;
	}
	return false;
}

/*
 * The name of the function that a branch calls, or empty. A constructor has two symbols, and
 * folded functions have more. The best is one with probes there, then one with a descriptor, and
 * among equals the last.
 */
static struct pd_bytes callee_of(const struct generator *generator, const struct pd_count *branch)
{
	const struct pd_symbols *symbols = generator->samples->code.symbols;
	const struct pd_branch_callee callee = pd_callee_of_branch(generator->samples, branch);
	if (!callee.symbol)
		return pd_profiled_name(callee.name);
	const struct pd_symbol *best = callee.symbol;
	const uint64_t address = best->address;
	uint32_t best_rank = 1;
	for (size_t i = pd_vec_count_below(&symbols->by_address, address);
	     i < symbols->by_address.count && symbols->by_address.items[i].key == address; i++) {
		const struct pd_symbol *alias =
			&symbols->list.items[symbols->by_address.items[i].index];
		const uint32_t rank = !pd_descriptor_of(generator->names, alias->guid) ? 0
				      : has_probes_at(generator, address, alias->guid) ? 2
										       : 1;
		if (rank >= best_rank) {
			best = alias;
			best_rank = rank;
		}
	}
	return pd_profiled_name(best->name);
}

static bool add_target(struct pd_profile *profile, uint32_t site, struct pd_bytes callee,
		       uint64_t count)
{
	return pd_profile_target(profile, site, pd_profile_name(profile, pd_guid(callee), callee),
				 count) != PD_NONE;
}

static bool count_probe(struct pd_profile *profile, uint32_t frame, const struct pd_probe *probe,
			uint64_t count)
{
	if (pd_profile_count(profile, frame, location_of(probe), count) == PD_NONE)
		return false;
	pd_profile_add_total(profile, frame, count);
	if (probe->index == ENTRY_PROBE)
		pd_saturating_add(&profile->frames.items[frame].head, count);
	return true;
}

static struct pd_error *generate_flat(struct generator *generator)
{
	struct pd_profile *profile = generator->profile;
	const struct pd_probe_set *set = &generator->set;
	PD_SCOPED(pd_coverage) coverage = { 0 };
	PD_TRY(pd_coverage_of(generator->samples, &coverage));
	bool is_new;
	pd_vec_each(range, &generator->functions) {
		const size_t end = pd_vec_count_up_to(&set->probes, range->last);
		for (size_t i = pd_vec_count_below(&set->probes, range->first); i < end; i++) {
			const struct pd_probe *probe = &set->probes.items[i];
			if (can_run(generator, probe) &&
			    !count_probe(profile,
					 frame_of(generator, PD_NO_CALLER, probe->node, &is_new),
					 probe, pd_coverage_at(&coverage, probe->address)))
				return pd_no_memory();
		}
	}
	pd_vec_each(branch, &generator->samples->branches) {
		const struct pd_probe *call =
			branch->count ? call_at(generator, branch->from) : NULL;
		const struct pd_bytes callee =
			call ? callee_of(generator, branch) : (struct pd_bytes){ 0 };
		if (!callee.size)
			continue;
		const uint32_t frame = frame_of(generator, PD_NO_CALLER, call->node, &is_new);
		const struct pd_profile_location location = { call->index, 0 };
		if (!add_target(profile, pd_profile_site(profile, frame, location), callee,
				branch->count))
			return pd_no_memory();
		pd_profile_add_total(profile, frame, 0);
	}
	pd_raise_to_targets(profile);
	return NULL;
}

/* Works out the path of each context. A call without a probe cuts off the callers above it. */
static struct pd_error *resolve_contexts(struct generator *generator)
{
	const struct pd_samples *samples = generator->samples;
	generator->callers = generator->paths->of_contexts =
		pd_alloc_array(samples->contexts.count, sizeof(*generator->callers));
	for (size_t i = 0; generator->callers && i < samples->contexts.count; i++) {
		const struct pd_context *context = &samples->contexts.items[i];
		const struct pd_probe *call =
			context->call ? call_at(generator, context->call) : NULL;
		generator->callers[i] =
			!call ? PD_NO_CALLER
			      : pd_path_extend(
					generator->paths,
					path_to(generator, generator->callers[context->parent],
						call->node),
					name_of(generator, &generator->set.nodes.items[call->node]),
					(struct pd_profile_location){ call->index, 0 });
	}
	return generator->callers ? NULL : pd_no_memory();
}

/* Lists all probes of the node. To the compiler, 0 means cold and a missing probe means unknown. */
static bool add_zeros(struct generator *generator, uint32_t frame, uint32_t node)
{
	for (size_t i = pd_vec_count_below(&generator->by_node, node);
	     i < generator->by_node.count && generator->by_node.items[i].key == node; i++) {
		const struct pd_probe *probe =
			&generator->set.probes.items[generator->by_node.items[i].index];
		if (pd_profile_count(generator->profile, frame, location_of(probe), 0) == PD_NONE)
			return false;
	}
	return true;
}

static bool count_block(struct generator *generator, const struct pd_count *run,
			const struct pd_probe *probe)
{
	struct pd_profile *profile = generator->profile;
	bool is_new;
	const uint32_t number =
		frame_of(generator, generator->callers[run->context], probe->node, &is_new);
	if (!count_probe(profile, number, probe, run->count) ||
	    (is_new && !add_zeros(generator, number, probe->node)))
		return false;
	if (!generator->set.nodes.items[probe->node].depth)
		return true;
	struct pd_profile_frame *frame = &profile->frames.items[number];
	frame->attributes |= PD_PROFILE_WAS_INLINED;
	if (probe->index != ENTRY_PROBE || frame->parent == PD_NONE)
		return true;
	/* An inlined call is no branch, so it is counted at the callee's entry. */
	pd_saturating_add(&profile->sites.items[frame->site].count, run->count);
	pd_profile_add_total(profile, frame->parent, run->count);
	return pd_profile_target(profile, frame->site, frame->name, run->count) != PD_NONE;
}

static bool count_call(struct generator *generator, const struct pd_count *branch,
		       const struct pd_probe *call)
{
	struct pd_profile *profile = generator->profile;
	bool is_new;
	const uint32_t frame =
		frame_of(generator, generator->callers[branch->context], call->node, &is_new);
	const uint32_t site = pd_profile_count(profile, frame, location_of(call), branch->count);
	if (site == PD_NONE)
		return false;
	pd_profile_add_total(profile, frame, branch->count);
	if (generator->set.nodes.items[call->node].depth)
		profile->frames.items[frame].attributes |= PD_PROFILE_WAS_INLINED;
	const struct pd_bytes callee = callee_of(generator, branch);
	return !callee.size || add_target(profile, site, callee, branch->count);
}

static struct pd_error *generate_contexts(struct generator *generator)
{
	const struct pd_probe_set *set = &generator->set;
	for (uint32_t i = 0; i < set->probes.count; i++) {
		if (!pd_vec_push(&generator->by_node,
				 (struct pd_keyed){ set->probes.items[i].node, i }))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&generator->by_node))
		return pd_no_memory();
	PD_TRY(resolve_contexts(generator));
	pd_vec_each(run, &generator->samples->runs) {
		for (size_t i = pd_vec_count_below(&set->probes, run->from);
		     run->count && i < set->probes.count && set->probes.items[i].address <= run->to;
		     i++) {
			const struct pd_probe *probe = &set->probes.items[i];
			if (probe->type == PD_BLOCK && can_run(generator, probe) &&
			    !count_block(generator, run, probe))
				return pd_no_memory();
		}
	}
	pd_vec_each(branch, &generator->samples->branches) {
		const struct pd_probe *call =
			branch->count ? call_at(generator, branch->from) : NULL;
		if (call && !count_call(generator, branch, call))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *select_probes(struct generator *generator, struct pd_binary *binary)
{
	const uint32_t jobs = pd_binary_options(binary)->jobs;
	const struct pd_samples *samples = generator->samples;
	PD_TRY(pd_profiled_code(samples, &generator->functions));
	PD_FREE_VEC struct pd_ranges wanted = { 0 };
	if (!pd_vec_reserve(&wanted, generator->functions.count + samples->branches.count +
					     samples->contexts.count))
		return pd_no_memory();
	/*
	 * One byte more takes in the probes just past a function's end, which add_zeros must list.
	 */
	pd_vec_each(range, &generator->functions)
		wanted.items[wanted.count++] = (struct pd_range){ range->first, range->last + 1 };
	pd_vec_each(branch, &samples->branches)
		wanted.items[wanted.count++] = (struct pd_range){ branch->from, branch->from };
	pd_vec_each(context, &samples->contexts)
		wanted.items[wanted.count++] = (struct pd_range){ context->call, context->call };
	PD_TRY(pd_want_calling_functions(samples, &wanted));
	PD_TRY(pd_ranges_merge(&wanted));
	PD_TRY(pd_probe_set_select(
		&generator->set, generator->probes,
		(struct pd_selection){ wanted.items, wanted.count, NULL, jobs }));
	return pd_add_call_probes(binary, samples, &wanted, &generator->set);
}

struct pd_error *pd_generate_by_probes(struct pd_binary *binary, const struct pd_samples *samples,
				       struct pd_paths *paths)
{
	struct pd_profile *profile = paths->profile;
	PD_SCOPED(generator) generator = {
		.profile = profile,
		.paths = paths,
		.samples = samples,
		.is_folded = samples->binaries->options->is_folded,
	};
	PD_TRY(pd_binary_probes(binary, &generator.probes));
	PD_TRY(pd_binary_descriptors(binary, &generator.names));
	PD_TRY(select_probes(&generator, binary));
	PD_TRY(pd_find_omissions(binary, samples, &generator.set, &generator.is_omitted));
	PD_SCOPED(pd_u64map) chosen = { 0 };
	if (!generator.is_folded)
		PD_TRY(pd_choose_descriptors(binary, samples, &generator.set, generator.is_omitted,
					     &chosen));
	PD_TRY(profile->has_contexts ? generate_contexts(&generator) : generate_flat(&generator));
	pd_assign_checksums(generator.names, &chosen, profile);
	return NULL;
}
