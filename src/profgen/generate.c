#include "profgen/generate.h"

uint32_t pd_generated_frame(struct pd_profile *profile, uint32_t site, uint32_t name)
{
	if (site == PD_NO_CALLER)
		return pd_profile_root(profile, name);
	return pd_profile_child(profile, site, name,
				profile->has_contexts ? PD_PROFILE_CALLED : PD_PROFILE_INLINED);
}

const struct pd_symbol *pd_entry_at(const struct pd_samples *samples, uint64_t address)
{
	const struct pd_piece *piece = pd_piece_at(&samples->code.map, address);
	const struct pd_symbol *symbol = piece && piece->start == address ? piece->symbol : NULL;
	return symbol && symbol->size && !pd_fragment_parent(symbol->name).size ? symbol : NULL;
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

struct pd_error *pd_profile_generate(struct pd_binary *binary, const struct pd_samples *samples,
				     bool with_contexts, struct pd_profile *ret)
{
	const bool has_probes = pd_binary_holder(binary, PD_PROBE_SECTION);
	ret->has_contexts = with_contexts;
	PD_TRY((has_probes ? pd_generate_by_probes : pd_generate_by_lines)(binary, samples, ret));
	unlist_initialisers(ret);
	pd_vec_each(frame, &ret->frames) {
		if (frame->is_listed && frame->total)
			return NULL;
	}
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the profile would be empty, since the code that ran has no %s; compile it with -g and -fpseudo-probe-for-profiling or -fdebug-info-for-profiling",
		pd_binary_elf(binary)->path, has_probes ? "probes" : "probes and no DWARF");
}
