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

/*
 * DWARF may have only the plain name of a function whose symbol is mangled: with GCC if it has
 * internal linkage, and with clang's -gline-tables-only always. Then the symbol is its name.
 */
static struct pd_bytes outermost_name(const struct pd_instructions *code, struct pd_bytes name,
				      uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&code->map, address);
	const struct pd_symbol *symbol = region ? region->symbol : NULL;
	if (!symbol || !pd_bytes_starts(symbol->name, "_Z") || pd_bytes_starts(name, "_Z") ||
	    pd_symbol_belongs_to(code->symbols, symbol, pd_guid(name)))
		return name;
	const struct pd_bytes source = pd_source_name(symbol->name);
	return pd_unique_suffix(source).size ? source : pd_without_suffixes(source);
}

uint32_t pd_dwarf_name(struct pd_dwarf_names *names, struct pd_frames frames, size_t depth,
		       uint64_t address)
{
	const struct pd_dwarf_function *function = frames.items[depth].function;
	const size_t index = 2 * (size_t)function->id + (depth != 0);
	while (names->by_id.count <= index) {
		if (!pd_vec_push(&names->by_id, PD_NONE))
			return PD_NONE;
	}
	uint32_t *number = &names->by_id.items[index];
	if (*number == PD_NONE)
		*number = add_name(names->profile,
				   depth ? function->name
					 : outermost_name(names->code, function->name, address));
	return *number;
}

bool pd_lacks_first_line(struct pd_dwarf *dwarf, const struct pd_dwarf_function *function,
			 uint64_t address)
{
	/* The compiler's own functions have no first line in the next build either. */
	if (pd_likely(function->first_line) || function->name.data[0] == '_' ||
	    pd_has_suffix(function->name))
		return false;
	const uint32_t unit = pd_dwarf_unit_at(dwarf, address);
	return unit == PD_NONE || !pd_bytes_starts(pd_dwarf_unit_producer(dwarf, unit), "GNU ");
}
