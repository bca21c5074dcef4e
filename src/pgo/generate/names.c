#include "pgo/generate/names.h"

#include "object/names/guid.h"
#include "object/names/suffixes.h"

void pd_dwarf_names_deinit(struct pd_dwarf_names *names)
{
	pd_vec_free(&names->by_id);
}

static uint32_t add_name(struct pd_profile *profile, struct pd_bytes linkage_name)
{
	const struct pd_bytes name = pd_profiled_name(linkage_name);
	return pd_profile_name(profile, pd_guid(name), name);
}

uint32_t pd_dwarf_name(struct pd_dwarf_names *names, struct pd_frames frames, size_t depth,
		       uint64_t address)
{
	const struct pd_dwarf_function *function = frames.items[depth].function;
	/* The compiler's own functions have no first line either, but they have their names. */
	if (pd_unlikely(!function->first_line && function->name.data[0] != '_' &&
			!pd_has_suffix(function->name))) {
		const struct pd_code_region *region =
			depth ? NULL : pd_region_at(names->map, address);
		names->undeclared = function->name;
		if (region && region->symbol)
			return add_name(names->profile, region->symbol->name);
	}
	while (names->by_id.count <= function->id) {
		if (!pd_vec_push(&names->by_id, PD_NONE))
			return PD_NONE;
	}
	uint32_t *number = &names->by_id.items[function->id];
	if (*number == PD_NONE)
		*number = add_name(names->profile, function->name);
	return *number;
}
