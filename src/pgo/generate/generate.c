#include "pgo/generate/generate.h"

#include <assert.h>

#include "pgo/generate/merge.h"
#include "pgo/generate/rustc.h"
#include "pgo/profile/preinline.h"
#include "pgo/samples/tail_calls.h"

struct pd_profgen_options pd_profgen_defaults(void)
{
	return (struct pd_profgen_options){ .inline_bytes = PD_DEFAULT_INLINE_BYTES,
					    .hot.cutoff = PD_HOT_CUTOFF,
					    .cold.cutoff = PD_COLD_CUTOFF };
}

bool pd_profiles_by_probes(struct pd_binary *binary, const struct pd_profgen_options *options)
{
	return !options->by_lines && pd_binary_holder(binary, PD_PROBE_SECTION);
}

void pd_raise_to_targets(struct pd_profile *profile)
{
	pd_vec_each(site, &profile->sites) {
		if (profile->frames.items[site->frame].link == PD_PROFILE_INLINED)
			continue;
		uint64_t calls = 0;
		for (uint32_t i = site->first_target; i != PD_NONE;
		     i = profile->targets.items[i].next)
			pd_saturating_add(&calls, profile->targets.items[i].count);
		site->count = PD_MAX(site->count, calls);
	}
}

/* Each source file has its own functions of these names, so a profile of them would mislead. */
static void unlist_initialisers(struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames) {
		const struct pd_bytes name = profile->names.items[frame->name].text;
		if (pd_bytes_starts(name, "__cxx_global_var_init") ||
		    pd_bytes_starts(name, "__tls_init"))
			frame->is_listed = false;
	}
}

static bool has_samples(const struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames) {
		if (frame->is_listed && frame->total)
			return true;
	}
	return false;
}

/* Starts an empty profile, and returns the paths that lead into it. */
static struct pd_paths start(const struct pd_samples *samples,
			     const struct pd_profgen_options *options, struct pd_profile *profile)
{
	profile->has_contexts = options->with_contexts;
	profile->flags.is_flow_sensitive =
		pd_elf_defines(samples->code.symbols->elf, "__llvm_fs_discriminator__");
	return (struct pd_paths){
		.profile = profile,
		.compresses_recursion = options->preinlines,
		.max_callers = options->with_contexts && options->max_callers ? options->max_callers
									      : PD_NONE,
	};
}

static struct pd_error *complete_contexts(struct pd_samples *samples,
					  const struct pd_profgen_options *options)
{
	struct pd_binary *binary = pd_binary_of(samples);
	/*
	 * In a profile by probes, a context does not name its call's target, and the compiler
	 * ignores one that contradicts a direct call. So unless contexts are to be inlined, those
	 * of direct calls stay as llvm-profgen has them.
	 */
	const bool only_indirect = !options->preinlines && pd_profiles_by_probes(binary, options);
	return options->with_contexts ? pd_infer_tail_calls(samples, only_indirect,
							    pd_binary_options(binary)->reporter)
				      : NULL;
}

static struct pd_error *count(const struct pd_samples *samples,
			      const struct pd_profgen_options *options, struct pd_paths *paths)
{
	struct pd_binary *binary = pd_binary_of(samples);
	return pd_profiles_by_probes(binary, options)
		       ? pd_generate_by_probes(binary, samples, paths)
		       : pd_generate_by_lines(binary, samples, !options->is_folded, paths);
}

/* Reshapes the counts of the binaries whose samples are listed, and refuses an empty result. */
static struct pd_error *finish(struct pd_samples *const *list, size_t count,
			       const struct pd_profgen_options *options, struct pd_profile *profile)
{
	const char *path = list[0]->code.elf->path;
	if (!has_samples(profile))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the profile would be empty, since the code that ran has no %s; compile it with -g and -fpseudo-probe-for-profiling or -fdebug-info-for-profiling",
			path,
			pd_profiles_by_probes(pd_binary_of(list[0]), options) ? "probes"
			: options->by_lines				      ? "DWARF"
					    : "probes and no DWARF");
	PD_TRY(pd_profile_finish(list, count, options, profile));
	unlist_initialisers(profile);
	return has_samples(profile)
		       ? NULL
		       : pd_error_create(
				 PD_ERROR_REFUSED,
				 "%s: the profile would be empty, since all that ran is trimmed as cold or initialises variables",
				 path);
}

static struct pd_error *generate_one(struct pd_samples *samples,
				     const struct pd_profgen_options *options,
				     struct pd_profile *ret)
{
	PD_TRY(complete_contexts(samples, options));
	{
		PD_SCOPED(pd_paths) paths = start(samples, options, ret);
		PD_TRY(count(samples, options, &paths));
	}
	return finish(&samples, 1, options, ret);
}

/* Counts each binary into a profile of its own, and merges those. */
static struct pd_error *count_all(struct pd_samples *const *list, size_t size,
				  const struct pd_profgen_options *options, struct pd_profile *ret)
{
	PD_SCOPED(pd_profile_parts) parts = { .binaries = list[0]->binaries };
	PD_SCOPED(pd_paths) paths = start(list[0], options, ret);
	if (!pd_vec_reserve(&parts, size))
		return pd_no_memory();
	for (size_t i = 0; i < size; i++) {
		struct pd_profile_part *part = &parts.items[parts.count++];
		*part = (struct pd_profile_part){ .samples = list[i] };
		part->paths = start(list[i], options, &part->profile);
		if (part->profile.flags.is_flow_sensitive != ret->flags.is_flow_sensitive)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: of it and %s, only one was compiled with -enable-fs-discriminator, so they cannot share a profile; give each kind a run of its own",
				list[i]->code.elf->path, list[0]->code.elf->path);
		PD_TRY(complete_contexts(list[i], options));
		PD_TRY(pd_add_stack_contexts(&parts, part));
		PD_TRY(count(list[i], options, &part->paths));
	}
	PD_TRY(pd_find_crossings(&parts, options->preinlines));
	return pd_merge_parts(&parts, options->is_folded, &paths);
}

static struct pd_error *generate(struct pd_samples *const *list, size_t size,
				 struct pd_profgen_options options, struct pd_profile *ret)
{
	if (!options.is_folded)
		PD_TRY(pd_choose_lines_or_probes_for_rustc(list, size, &options.by_lines));
	if (size == 1)
		return generate_one(list[0], &options, ret);
	PD_TRY(count_all(list, size, &options, ret));
	return finish(list, size, &options, ret);
}

struct pd_error *pd_profile_generate(struct pd_samples *samples,
				     const struct pd_profgen_options *options,
				     struct pd_profile *ret)
{
	return generate(&samples, 1, *options, ret);
}

struct pd_error *pd_profile_generate_all(const struct pd_binaries *binaries,
					 const struct pd_profgen_options *options,
					 struct pd_profile *ret)
{
	PD_FREE_VEC PD_VEC(struct pd_samples *) list = { 0 };
	pd_vec_each(entry, &binaries->list) {
		/*
		 * A binary without a sample of its own may still have made the calls into the
		 * others.
		 */
		struct pd_samples *samples = entry->samples;
		if (samples && (samples->summary.used || samples->hits.count) &&
		    !pd_vec_push(&list, samples))
			return pd_no_memory();
	}
	assert(list.count); /* reading fails unless some sample was used */
	return generate(list.items, list.count, *options, ret);
}
