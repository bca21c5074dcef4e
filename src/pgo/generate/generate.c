#include "pgo/generate/generate.h"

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

static struct pd_error *count(struct pd_binary *binary, struct pd_samples *samples,
			      const struct pd_profgen_options *options, struct pd_profile *profile)
{
	PD_SCOPED(pd_paths) paths = {
		.profile = profile,
		.compresses_recursion = options->preinlines,
		.max_callers = options->with_contexts && options->max_callers ? options->max_callers
									      : PD_NONE,
	};
	if (!pd_profiles_by_probes(binary, options))
		return pd_generate_by_lines(binary, samples, !options->is_folded, &paths);
	if (options->preinlines)
		PD_TRY(pd_infer_tail_calls(samples, pd_binary_options(binary)->reporter));
	return pd_generate_by_probes(binary, samples, &paths);
}

struct pd_error *pd_profile_generate(struct pd_binary *binary, struct pd_samples *samples,
				     const struct pd_profgen_options *options,
				     struct pd_profile *ret)
{
	const char *path = pd_binary_elf(binary)->path;
	ret->has_contexts = options->with_contexts;
	ret->flags.is_flow_sensitive =
		pd_elf_defines(samples->code.symbols->elf, "__llvm_fs_discriminator__");
	PD_TRY(count(binary, samples, options, ret));
	if (!has_samples(ret))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the profile would be empty, since the code that ran has no %s; compile it with -g and -fpseudo-probe-for-profiling or -fdebug-info-for-profiling",
			path,
			pd_profiles_by_probes(binary, options) ? "probes"
			: options->by_lines		       ? "DWARF"
							       : "probes and no DWARF");
	PD_TRY(pd_profile_finish(binary, samples, options, ret));
	unlist_initialisers(ret);
	return has_samples(ret)
		       ? NULL
		       : pd_error_create(
				 PD_ERROR_REFUSED,
				 "%s: the profile would be empty, since all that ran is trimmed as cold or initialises variables",
				 path);
}
