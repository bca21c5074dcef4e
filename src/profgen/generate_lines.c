#include "base/numbering.h"
#include "binary/catalog.h"
#include "codec/discriminator.h"
#include "codec/guid.h"
#include "profgen/generate.h"
#include "samples/coverage.h"

/* Stands for a site or a frame in code that DWARF says nothing of. */
#define NO_LOCATION (PD_NONE - 2)
#define LINE_OFFSET_MASK 0xffffu

/* An instruction in a context. Its counts are summed before its line takes the highest. */
struct hit {
	uint32_t frame, factor;
	struct pd_profile_location location;
	uint64_t count;
};

struct generator {
	struct pd_profile *profile;
	const struct pd_samples *samples;
	struct pd_dwarf *dwarf;
	bool is_flow_sensitive;
	PD_VEC(uint32_t) names; /* by the id of a DWARF function; PD_NONE until needed */
	uint32_t *sites;	/* for each context, the site that it ends in */
	PD_VEC(struct hit) hits;
	struct pd_u64map by_hit;
};

static void generator_deinit(struct generator *generator)
{
	pd_vec_free(&generator->names);
	pd_vec_free(&generator->hits);
	pd_u64map_deinit(&generator->by_hit);
	free(generator->sites);
}

static uint32_t name_of(struct generator *generator, const struct pd_dwarf_function *function)
{
	while (generator->names.count <= function->id) {
		if (!pd_vec_push(&generator->names, PD_NONE))
			return PD_NONE;
	}
	const struct pd_bytes name = pd_profiled_name(function->name);
	uint32_t *number = &generator->names.items[function->id];
	if (*number == PD_NONE)
		*number = pd_profile_name(generator->profile, pd_guid(name), name);
	return *number;
}

static struct pd_profile_location location_of(const struct generator *generator,
					      const struct pd_frame *frame)
{
	return (struct pd_profile_location){
		(frame->line - frame->function->first_line) & LINE_OFFSET_MASK,
		generator->is_flow_sensitive ? frame->discriminator
					     : pd_base_discriminator(frame->discriminator)
	};
}

/* An instruction as a profile sees it. */
struct spot {
	uint32_t frame; /* may be NO_LOCATION */
	struct pd_profile_location location;
	uint32_t discriminator; /* as it is in DWARF */
	bool is_inlined;
};

static struct spot spot_at(struct generator *generator, uint32_t caller, uint64_t address)
{
	const struct pd_frames frames = pd_dwarf_frames(generator->dwarf, address);
	struct spot spot = { .frame = NO_LOCATION };
	for (size_t i = 0; caller != NO_LOCATION && i < frames.count; i++) {
		const struct pd_frame *frame = &frames.items[i];
		if (!frame->function->name.size)
			break;
		if (i)
			caller = pd_profile_site(generator->profile, spot.frame, spot.location);
		spot = (struct spot){ pd_generated_frame(generator->profile, caller,
							 name_of(generator, frame->function)),
				      location_of(generator, frame), frame->discriminator, i != 0 };
	}
	return spot;
}

static uint32_t size_at(const struct generator *generator, uint64_t address)
{
	const struct pd_instructions *code = &generator->samples->code;
	const uint32_t size =
		pd_arch_decode(&code->arch, pd_code_at(code->elf, address), address).size;
	return PD_MAX(size, 1);
}

static uint64_t product(uint64_t a, uint64_t b)
{
	return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

/* Unrolling and vectorising leave a factor: one instruction then stands for several turns. */
static struct hit hit_of(const struct generator *generator, struct spot spot, uint64_t count)
{
	return (struct hit){ spot.frame,
			     generator->is_flow_sensitive
				     ? 1
				     : pd_duplication_factor(spot.discriminator),
			     spot.location, count };
}

static bool raise_line(struct pd_profile *profile, struct hit hit)
{
	const uint32_t site = pd_profile_count(profile, hit.frame, hit.location, 0);
	if (site == PD_NONE)
		return false;
	uint64_t *count = &profile->sites.items[site].count;
	*count = PD_MAX(*count, product(hit.count, hit.factor));
	return true;
}

static struct pd_error *count_flat(struct generator *generator)
{
	PD_SCOPED(pd_coverage) coverage = { 0 };
	PD_FREE_VEC struct pd_ranges functions = { 0 };
	PD_TRY(pd_coverage_of(generator->samples, &coverage));
	PD_TRY(pd_sampled_functions(generator->samples, &functions));
	pd_vec_each(range, &functions) {
		for (uint64_t address = range->first, size; address <= range->last;
		     address += size) {
			const struct spot spot = spot_at(generator, PD_NO_CALLER, address);
			const uint64_t count = pd_coverage_at(&coverage, address);
			size = size_at(generator, address);
			if (spot.frame == NO_LOCATION)
				continue;
			if (!raise_line(generator->profile, hit_of(generator, spot, count)))
				return pd_no_memory();
			pd_profile_add_total(generator->profile, spot.frame, product(count, size));
		}
	}
	return NULL;
}

static void list_in_context(struct pd_profile *profile, struct spot spot, uint64_t count)
{
	pd_profile_add_total(profile, spot.frame, count);
	if (spot.is_inlined && profile->has_contexts)
		profile->frames.items[spot.frame].attributes |= PD_PROFILE_WAS_INLINED;
}

static struct pd_error *count_run(struct generator *generator, const struct pd_count *run)
{
	uint32_t located = NO_LOCATION;
	for (uint64_t address = run->from; address <= run->to;
	     address += size_at(generator, address)) {
		const struct spot spot =
			spot_at(generator, generator->sites[run->context], address);
		if (spot.frame == NO_LOCATION) {
			if (located != NO_LOCATION)
				pd_profile_add_total(generator->profile, located, run->count);
			continue;
		}
		const uint32_t offset = pd_offset_of_address(&generator->samples->code, address);
		const uint32_t number =
			pd_u64map_number(&generator->by_hit, pd_pair(spot.frame, offset));
		if (spot.frame == PD_NONE || number == PD_NONE ||
		    (number == generator->hits.count &&
		     !pd_vec_push(&generator->hits, hit_of(generator, spot, 0))))
			return pd_no_memory();
		pd_saturating_add(&generator->hits.items[number].count, run->count);
		list_in_context(generator->profile, spot, run->count);
		located = spot.frame;
	}
	return NULL;
}

static struct pd_error *count_in_contexts(struct generator *generator)
{
	pd_vec_each(run, &generator->samples->runs) {
		if (run->count)
			PD_TRY(count_run(generator, run));
	}
	pd_vec_each(hit, &generator->hits) {
		if (!raise_line(generator->profile, *hit))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *resolve_contexts(struct generator *generator)
{
	const struct pd_samples *samples = generator->samples;
	generator->sites = pd_alloc_array(samples->contexts.count, sizeof(*generator->sites));
	if (!generator->sites)
		return pd_no_memory();
	for (size_t i = 0; i < samples->contexts.count; i++) {
		const struct pd_context *context = &samples->contexts.items[i];
		generator->sites[i] = PD_NO_CALLER;
		if (!context->call || !generator->profile->has_contexts)
			continue;
		const struct spot call =
			spot_at(generator, generator->sites[context->parent], context->call);
		generator->sites[i] =
			call.frame == NO_LOCATION
				? NO_LOCATION
				: pd_profile_site(generator->profile, call.frame, call.location);
	}
	return NULL;
}

static struct pd_error *count_branch(struct generator *generator, const struct pd_count *branch)
{
	struct pd_profile *profile = generator->profile;
	struct spot from = { .frame = NO_LOCATION };
	if (branch->from && profile->has_contexts) {
		from = spot_at(generator, generator->sites[branch->context], branch->from);
		if (from.frame == NO_LOCATION || from.frame == PD_NONE)
			return from.frame == PD_NONE ? pd_no_memory() : NULL;
		list_in_context(profile, from, 0);
	}
	const struct pd_frames entry = pd_entry_at(generator->samples, branch->to)
					       ? pd_dwarf_frames(generator->dwarf, branch->to)
					       : (struct pd_frames){ 0 };
	if (!entry.count || !entry.items[0].function->name.size)
		return NULL;
	const uint32_t callee = name_of(generator, entry.items[0].function);
	if (branch->from && !profile->has_contexts)
		from = spot_at(generator, PD_NO_CALLER, branch->from);

	uint32_t caller = PD_NO_CALLER;
	if (from.frame != NO_LOCATION) {
		const uint32_t site = pd_profile_site(profile, from.frame, from.location);
		if (pd_profile_target(profile, site, callee, branch->count) == PD_NONE)
			return pd_no_memory();
		list_in_context(profile, from, 0);
		/* llvm-profgen puts the head count under the discriminator as it is in DWARF. */
		from.location.discriminator = from.discriminator;
		if (profile->has_contexts)
			caller = pd_profile_site(profile, from.frame, from.location);
	}
	const uint32_t frame = pd_generated_frame(profile, caller, callee);
	if (frame == PD_NONE)
		return pd_no_memory();
	pd_saturating_add(&profile->frames.items[frame].head, branch->count);
	pd_profile_add_total(profile, frame, 0);
	return NULL;
}

/* The count of the frame's first line; 1 stands for "it ran". */
static uint64_t estimate_entries(const struct pd_profile *profile,
				 const struct pd_profile_frame *frame)
{
	const struct pd_profile_site *first = NULL;
	for (uint32_t i = frame->first_site; i != PD_NONE; i = profile->sites.items[i].next) {
		const struct pd_profile_site *site = &profile->sites.items[i];
		if (site->has_count &&
		    (!first || pd_location_key(site->location) < pd_location_key(first->location)))
			first = site;
	}
	return first && first->count ? first->count : frame->total || !first;
}

/* A context that no sampled branch entered, as an inlined one, is counted at its call as well. */
static struct pd_error *infer_calls(struct pd_profile *profile)
{
	for (size_t i = profile->frames.count; i--;) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (!frame->is_listed || frame->head || frame->parent == PD_NONE)
			continue;
		const uint64_t entries = estimate_entries(profile, frame);
		if (pd_profile_target(profile, frame->site, frame->name, entries) == PD_NONE)
			return pd_no_memory();
		pd_saturating_add(&profile->sites.items[frame->site].count, entries);
		pd_profile_add_total(profile, frame->parent, entries);
	}
	return NULL;
}

struct pd_error *pd_generate_by_lines(struct pd_binary *binary, const struct pd_samples *samples,
				      struct pd_profile *profile)
{
	PD_SCOPED(generator) generator = {
		.profile = profile,
		.samples = samples,
		.is_flow_sensitive =
			pd_elf_defines(samples->code.symbols->elf, "__llvm_fs_discriminator__"),
	};
	PD_TRY(pd_binary_dwarf(binary, &generator.dwarf));
	PD_TRY(resolve_contexts(&generator));
	PD_TRY(profile->has_contexts ? count_in_contexts(&generator) : count_flat(&generator));
	pd_vec_each(branch, &samples->branches) {
		if (branch->count)
			PD_TRY(count_branch(&generator, branch));
	}
	if (profile->has_contexts)
		PD_TRY(infer_calls(profile));
	pd_raise_to_targets(profile);
	return NULL;
}
