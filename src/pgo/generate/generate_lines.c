/*
 * Counts runs and branches on source lines, for AutoFDO's profile of a binary without probes.
 *
 * DWARF gives each instruction its inlined frames, and in each a line, which the profile states
 * relative to the function's first line. A line has several instructions that all run when it runs
 * once, so its count is the highest of theirs and not the sum. A branch to a function's first byte
 * is a call: it adds a target to the caller's line, and to the callee's head count.
 */
#include "base/numbering.h"
#include "object/elf/producer.h"
#include "object/names/guid.h"
#include "pgo/generate/generate.h"
#include "pgo/generate/names.h"
#include "pgo/generate/rustc.h"
#include "pgo/profile/summary.h"
#include "pgo/samples/branch_callee.h"
#include "pgo/samples/coverage.h"
#include "pgo/samples/executed.h"
#include "probes/format/discriminator.h"

/* Stands for a site or a frame in code that DWARF says nothing of. */
#define NO_LOCATION (PD_NONE - 2)

/* How often one instruction ran in one frame of the profile. `factor` is its duplication factor. */
struct tally {
	uint32_t frame, factor;
	struct pd_profile_location location;
	uint64_t count;
};

struct generator {
	struct pd_profile *profile;
	struct pd_paths *paths;
	const struct pd_samples *samples;
	struct pd_dwarf_names names;
	bool needs_lines;	  /* the profile is for a compiler */
	struct pd_bytes left_out; /* a function whose lines cannot be numbered; or empty */
	uint32_t *callers;	  /* paths->of_contexts */
	PD_VEC(struct tally) tallies;
	struct pd_u64map by_instruction;
};

static void generator_deinit(struct generator *generator)
{
	pd_dwarf_names_deinit(&generator->names);
	pd_vec_free(&generator->tallies);
	pd_u64map_deinit(&generator->by_instruction);
}

static struct pd_profile_location location_of(const struct generator *generator,
					      const struct pd_frame *frame)
{
	return (struct pd_profile_location){
		pd_line_offset(frame), generator->profile->flags.is_flow_sensitive
					       ? frame->discriminator
					       : pd_base_discriminator(frame->discriminator)
	};
}

/* Where an instruction is, in the terms of a profile. */
struct position {
	uint32_t path; /* to its function; may be NO_LOCATION */
	uint32_t name;
	struct pd_profile_location location;
	uint32_t discriminator; /* as it is in DWARF */
	bool is_inlined;
};

/* The path that leads through the call at this position, to its callee. */
static uint32_t path_through(struct generator *generator, struct position call)
{
	return call.path == NO_LOCATION
		       ? PD_NO_CALLER
		       : pd_path_extend(generator->paths, call.path, call.name, call.location);
}

/*
 * With lines that are counted from the wrong place, the compiler would take all of a function for
 * cold. Left out, it is only unknown.
 */
static struct pd_frames frames_at(struct generator *generator, uint64_t address)
{
	struct pd_dwarf *dwarf = generator->names.dwarf;
	const struct pd_frames frames = pd_dwarf_frames(dwarf, address);
	const struct pd_dwarf_function *function = frames.count ? frames.items[0].function : NULL;
	if (!generator->needs_lines || !function || !function->name.size ||
	    !pd_lacks_first_line(dwarf, function, address))
		return frames;
	generator->left_out = function->name;
	return (struct pd_frames){ 0 };
}

/* The position of an instruction in a function that was reached through the path `caller`. */
static struct position position_at(struct generator *generator, uint32_t caller, uint64_t address)
{
	const struct pd_frames frames = frames_at(generator, address);
	struct position position = { .path = NO_LOCATION };
	for (size_t i = 0; i < frames.count && frames.items[i].function->name.size; i++)
		position = (struct position){ i ? path_through(generator, position) : caller,
					      pd_dwarf_name(&generator->names, frames, i, address),
					      location_of(generator, &frames.items[i]),
					      frames.items[i].discriminator, i != 0 };
	return position;
}

static uint64_t product(uint64_t a, uint64_t b)
{
	return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

/* After unrolling or vectorising, one execution of an instruction stands for several iterations. */
static struct tally tally_of(struct generator *generator, struct position position, uint64_t count)
{
	return (struct tally){ pd_path_frame(generator->paths, position.path, position.name),
			       generator->profile->flags.is_flow_sensitive
				       ? 1
				       : pd_duplication_factor(position.discriminator),
			       position.location, count };
}

static bool raise_line(struct pd_profile *profile, struct tally tally)
{
	const uint32_t site = pd_profile_count(profile, tally.frame, tally.location, 0);
	if (site == PD_NONE)
		return false;
	uint64_t *count = &profile->sites.items[site].count;
	*count = PD_MAX(*count, product(tally.count, tally.factor));
	return true;
}

static struct pd_error *count_flat(struct generator *generator)
{
	PD_SCOPED(pd_coverage) coverage = { 0 };
	PD_FREE_VEC struct pd_ranges functions = { 0 };
	PD_TRY(pd_coverage_of(generator->samples, &coverage));
	PD_TRY(pd_profiled_code(generator->samples, &functions));
	pd_vec_each(range, &functions) {
		for (uint64_t address = range->first, size; address <= range->last;
		     address += size) {
			const struct position position =
				position_at(generator, PD_NO_CALLER, address);
			const uint64_t count = pd_coverage_at(&coverage, address);
			size = pd_instruction_size(&generator->samples->code, address);
			if (position.path == NO_LOCATION)
				continue;
			const struct tally tally = tally_of(generator, position, count);
			if (!raise_line(generator->profile, tally))
				return pd_no_memory();
			pd_profile_add_total(generator->profile, tally.frame, product(count, size));
		}
	}
	return NULL;
}

static void list_in_context(struct pd_profile *profile, uint32_t frame, bool is_inlined,
			    uint64_t count)
{
	pd_profile_add_total(profile, frame, count);
	if (is_inlined && profile->has_contexts)
		profile->frames.items[frame].attributes |= PD_PROFILE_WAS_INLINED;
}

static struct pd_error *count_run(struct generator *generator, const struct pd_count *run)
{
	/* An instruction without a location adds to the total of the last frame that had one. */
	uint32_t located = NO_LOCATION;
	for (uint64_t address = run->from; address <= run->to;
	     address += pd_instruction_size(&generator->samples->code, address)) {
		const struct position position =
			position_at(generator, generator->callers[run->context], address);
		if (position.path == NO_LOCATION) {
			if (located != NO_LOCATION)
				pd_profile_add_total(generator->profile, located, run->count);
			continue;
		}
		const uint32_t offset = pd_offset_of_address(&generator->samples->code, address);
		const struct tally tally = tally_of(generator, position, 0);
		const uint32_t number =
			pd_u64map_number(&generator->by_instruction, pd_pair(tally.frame, offset));
		if (tally.frame == PD_NONE || number == PD_NONE ||
		    (number == generator->tallies.count &&
		     !pd_vec_push(&generator->tallies, tally)))
			return pd_no_memory();
		pd_saturating_add(&generator->tallies.items[number].count, run->count);
		list_in_context(generator->profile, tally.frame, position.is_inlined, run->count);
		located = tally.frame;
	}
	return NULL;
}

static struct pd_error *count_in_contexts(struct generator *generator)
{
	pd_vec_each(run, &generator->samples->runs) {
		if (run->count)
			PD_TRY(count_run(generator, run));
	}
	pd_vec_each(tally, &generator->tallies) {
		if (!raise_line(generator->profile, *tally))
			return pd_no_memory();
	}
	return NULL;
}

/* Works out the path of each context. Parents come first, so each needs only one more call. */
static struct pd_error *resolve_contexts(struct generator *generator)
{
	const struct pd_samples *samples = generator->samples;
	generator->callers = generator->paths->of_contexts =
		pd_alloc_array(samples->contexts.count, sizeof(*generator->callers));
	if (!generator->callers)
		return pd_no_memory();
	for (size_t i = 0; i < samples->contexts.count; i++) {
		const struct pd_context *context = &samples->contexts.items[i];
		/* A call without DWARF cuts the context, as one without a probe does. */
		generator->callers[i] =
			context->call && generator->profile->has_contexts
				? path_through(generator,
					       position_at(generator,
							   generator->callers[context->parent],
							   context->call))
				: PD_NO_CALLER;
	}
	return NULL;
}

/*
 * The profile's name for a callee. Of this binary's functions, only those with DWARF have one; for
 * the others this returns NO_LOCATION.
 */
static uint32_t name_of_callee(struct generator *generator, struct pd_branch_callee callee)
{
	const struct pd_bytes name = pd_profiled_name(callee.name);
	if (!callee.symbol)
		return name.size ? pd_profile_name(generator->profile, pd_guid(name), name)
				 : NO_LOCATION;
	const struct pd_frames entry = frames_at(generator, callee.symbol->address);
	return entry.count && entry.items[0].function->name.size
		       ? pd_dwarf_name(&generator->names, entry, 0, callee.symbol->address)
		       : NO_LOCATION;
}

static struct pd_error *count_branch(struct generator *generator, const struct pd_count *branch)
{
	struct pd_profile *profile = generator->profile;
	const struct pd_branch_callee called = pd_callee_of_branch(generator->samples, branch);
	const uint32_t callee = name_of_callee(generator, called);
	const bool is_entry = callee != NO_LOCATION;
	struct position from = { .path = NO_LOCATION };
	if (branch->from && (is_entry || profile->has_contexts))
		from = position_at(generator, generator->callers[branch->context], branch->from);
	const uint32_t caller = from.path == NO_LOCATION
					? NO_LOCATION
					: pd_path_frame(generator->paths, from.path, from.name);
	if (caller == PD_NONE)
		return pd_no_memory();
	if (caller != NO_LOCATION)
		list_in_context(profile, caller, from.is_inlined, 0);
	if (!is_entry)
		return NULL;

	if (caller != NO_LOCATION &&
	    pd_profile_target(profile, pd_profile_site(profile, caller, from.location), callee,
			      branch->count) == PD_NONE)
		return pd_no_memory();
	if (!called.is_entered)
		return NULL;
	/* llvm-profgen puts the head count under the discriminator as it is in DWARF. */
	from.location.discriminator = from.discriminator;
	const uint32_t frame = pd_path_frame(
		generator->paths,
		profile->has_contexts ? path_through(generator, from) : PD_NO_CALLER, callee);
	if (frame == PD_NONE)
		return pd_no_memory();
	pd_saturating_add(&profile->frames.items[frame].head, branch->count);
	pd_profile_add_total(profile, frame, 0);
	return NULL;
}

/*
 * No branch enters an inlined callee, and sampling may miss the call of another. For such a
 * context, its estimated entry count is added to the caller as calls.
 */
static struct pd_error *infer_calls(struct pd_profile *profile)
{
	for (uint32_t i = (uint32_t)profile->frames.count; i--;) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (!frame->is_listed || frame->head || frame->parent == PD_NONE)
			continue;
		const uint64_t entries =
			frame->first_site == PD_NONE ? 1 : pd_context_entries(profile, i);
		if (pd_profile_target(profile, frame->site, frame->name, entries) == PD_NONE)
			return pd_no_memory();
		pd_saturating_add(&profile->sites.items[frame->site].count, entries);
		pd_profile_add_total(profile, frame->parent, entries);
	}
	return NULL;
}

/*
 * Reports the functions that were left out. That is an error unless most of the samples are in
 * other functions.
 */
static struct pd_error *report_left_out(struct pd_binary *binary, struct generator *generator)
{
	uint64_t kept = 0, left_out = 0;
	const struct pd_bytes example = generator->left_out;
	pd_vec_each(place, &generator->samples->places) {
		generator->left_out.size = 0;
		if (frames_at(generator, place->address).count)
			pd_saturating_add(&kept, place->count);
		else if (generator->left_out.size)
			pd_saturating_add(&left_out, place->count);
	}
	PD_AUTO(pd_error) *error = pd_error_create(
		PD_ERROR_REFUSED,
		"%s: DWARF has no first line for functions such as %.*s, so they cannot be profiled; compile them with %s",
		pd_binary_elf(binary)->path, PD_BYTES_ARG(example),
		pd_producer_of(pd_binary_elf(binary)).has_rustc
			? PD_RUSTC_DEBUG_FLAGS
			: "-g or -fdebug-info-for-profiling");
	if (left_out >= kept)
		return PD_TAKE(error);
	pd_warn(pd_binary_options(binary)->reporter, "%s", pd_error_message(error));
	return NULL;
}

struct pd_error *pd_generate_by_lines(struct pd_binary *binary, const struct pd_samples *samples,
				      bool needs_lines, struct pd_paths *paths)
{
	struct pd_profile *profile = paths->profile;
	PD_SCOPED(generator) generator = {
		.profile = profile,
		.paths = paths,
		.samples = samples,
		.needs_lines = needs_lines,
		.names = { .profile = profile, .code = &samples->code },
	};
	PD_TRY(pd_binary_dwarf(binary, &generator.names.dwarf));
	PD_TRY(resolve_contexts(&generator));
	PD_TRY(profile->has_contexts ? count_in_contexts(&generator) : count_flat(&generator));
	pd_vec_each(branch, &samples->branches) {
		if (branch->count)
			PD_TRY(count_branch(&generator, branch));
	}
	if (profile->has_contexts)
		PD_TRY(infer_calls(profile));
	pd_raise_to_targets(profile);
	PD_TRY(pd_dwarf_require_whole(generator.names.dwarf));
	return generator.left_out.size ? report_left_out(binary, &generator) : NULL;
}
