/* llvm-profgen's later passes: from the counts of contexts to the profile that a build reads. */
#include "pgo/generate/generate.h"

#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/generate/sizes.h"
#include "pgo/profile/preinline.h"
#include "pgo/profile/rewrite.h"
#include "pgo/samples/executed.h"

/*
 * To the pre-inliner, the hottest counts are those that make up a tenth of all samples. This is
 * that share, in millionths.
 */
#define HOTTEST_CUTOFF 100000

static uint64_t count_of(struct pd_threshold limit, const struct pd_profile_summary *summary)
{
	return limit.is_given ? limit.count : pd_summary_count_at(summary, limit.cutoff);
}

/* Adds the sizes that `sizes` lacks. A function is about as large in one binary as in another. */
static bool add_sizes(struct pd_profile *sizes, const struct pd_profile *more)
{
	PD_FREE uint32_t *copies = pd_alloc_array(more->frames.count, sizeof(*copies));
	for (uint32_t i = 0; copies && i < more->frames.count; i++) {
		const struct pd_profile_frame *frame = &more->frames.items[i];
		const uint32_t name = pd_profile_name(sizes, pd_profile_name_of(more, i)->guid,
						      (struct pd_bytes){ 0 });
		copies[i] =
			frame->parent == PD_NONE
				? pd_profile_root(sizes, name)
				: pd_profile_child(
					  sizes,
					  pd_profile_site(sizes, copies[frame->parent],
							  more->sites.items[frame->site].location),
					  name, PD_PROFILE_CALLED);
		if (copies[i] == PD_NONE)
			return false;
		if (frame->is_listed && !sizes->frames.items[copies[i]].is_listed)
			pd_profile_add_total(sizes, copies[i], frame->total);
	}
	return copies;
}

static struct pd_error *measure(struct pd_samples *const *list, size_t count,
				const struct pd_profgen_options *options, struct pd_profile *sizes)
{
	for (size_t i = 0; i < count; i++) {
		struct pd_binary *binary = pd_binary_of(list[i]);
		PD_SCOPED(pd_profile) more = { 0 };
		PD_TRY(pd_measure_functions(binary, list[i], pd_profiles_by_probes(binary, options),
					    i ? &more : sizes));
		if (!add_sizes(sizes, &more))
			return pd_no_memory();
	}
	return NULL;
}

/* Runs the passes that need the hot and cold thresholds, in llvm-profgen's order. */
static struct pd_error *reshape(struct pd_samples *const *list, size_t count,
				const struct pd_profgen_options *options,
				struct pd_profile *profile)
{
	struct pd_profile_summary summary;
	PD_TRY(pd_profile_summarize(profile, &summary));
	const uint64_t cold = count_of(options->cold, &summary);
	const uint64_t hot = count_of(options->hot, &summary);
	if (!profile->has_contexts)
		return options->trims_cold ? pd_profile_trim(profile, cold, false) : NULL;
	if (options->preinlines) {
		const struct pd_inline_rules rules = {
			cold, pd_summary_count_at(&summary, HOTTEST_CUTOFF), options->inline_bytes
		};
		PD_SCOPED(pd_profile) sizes = { 0 };
		PD_TRY(measure(list, count, options, &sizes));
		PD_TRY(pd_preinline(profile, &sizes, rules));
		profile->flags.is_preinlined = true;
	}
	/* A context that is to be inlined stays, however cold. */
	if (options->merged_depth)
		PD_TRY(pd_profile_merge_cold(profile, hot, options->merged_depth));
	if (options->trims_cold)
		PD_TRY(pd_profile_trim(profile, hot,
				       options->preinlines && !options->merged_depth));
	return options->preinlines ? pd_profile_nest(profile) : NULL;
}

/*
 * Finds the GUIDs of the functions that ran and yet have no counts, for want of probes or DWARF. In
 * the symbol list, they would tell the compiler that they are cold.
 */
static bool find_uncounted(const struct pd_samples *samples, const struct pd_profile *profile,
			   struct pd_u64map *ret)
{
	const struct pd_instructions *code = &samples->code;
	PD_FREE bool *has_run = pd_executed_regions(samples, PD_STARTS_RUN | PD_HAS_HIT);
	PD_FREE bool *is_counted = pd_alloc_array(profile->names.count, sizeof(*is_counted));
	if (!has_run || !is_counted)
		return false;
	pd_vec_each(frame, &profile->frames)
		is_counted[frame->name] |= frame->is_listed && frame->first_site != PD_NONE;
	for (size_t i = 0; i < code->map.regions.count; i++) {
		if (!has_run[i])
			continue;
		const uint64_t start = code->map.regions.items[i].start;
		size_t position = pd_vec_count_below(&code->symbols->by_address, start);
		for (const struct pd_symbol *alias;
		     (alias = pd_next_alias(code->symbols, start, &position));) {
			const uint64_t guid = pd_guid(pd_source_name(alias->name));
			const uint32_t name = pd_profile_find_name(profile, guid);
			if ((name == PD_NONE || !is_counted[name]) &&
			    pd_u64map_number(ret, guid) == PD_NONE)
				return false;
		}
	}
	return true;
}

static struct pd_error *list_symbols(const struct pd_symbols *symbols,
				     const struct pd_u64map *uncounted, struct pd_profile *profile)
{
	pd_vec_each(symbol, &symbols->list) {
		const struct pd_bytes name = pd_profiled_name(symbol->name);
		const uint64_t guid = name.size == symbol->name.size ? symbol->guid : pd_guid(name);
		if (symbol->size && !pd_fragment_parent(symbol->name).size &&
		    pd_u64map_get(uncounted, guid) == PD_NONE &&
		    !pd_profile_add_symbol(profile, name))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_profile_finish(struct pd_samples *const *list, size_t count,
				   const struct pd_profgen_options *options,
				   struct pd_profile *profile)
{
	PD_SCOPED(pd_u64map) uncounted = { 0 };
	for (size_t i = 0; options->lists_symbols && i < count; i++) {
		if (!find_uncounted(list[i], profile, &uncounted))
			return pd_no_memory();
	}
	if (options->sums_totals)
		pd_profile_sum_totals(profile);
	if (options->preinlines || options->trims_cold || options->merged_depth)
		PD_TRY(reshape(list, count, options, profile));
	for (size_t i = 0; options->lists_symbols && i < count; i++)
		PD_TRY(list_symbols(list[i]->code.symbols, &uncounted, profile));
	return NULL;
}
