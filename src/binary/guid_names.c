#include "binary/guid_names.h"

#include "base/numbering.h"
#include "object/dwarf/dwarf.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

struct loader {
	struct pd_guid_names *names;
	struct pd_u64map *seen; /* ids of DWARF functions, so that each is hashed once */
};

void pd_guid_names_deinit(struct pd_guid_names *names)
{
	pd_vec_free(&names->list);
	pd_u64map_deinit(&names->by_guid);
}

static struct pd_error *add(struct pd_guid_names *names, uint64_t guid, struct pd_bytes name)
{
	if (!name.size)
		return NULL;
	const uint32_t number = pd_u64map_number(&names->by_guid, guid);
	if (number == PD_NONE || (number == names->list.count &&
				  !pd_vec_push(&names->list, (struct pd_guid_name){ guid, name })))
		return pd_no_memory();
	return NULL;
}

static struct pd_error *add_function(struct loader *loader,
				     const struct pd_dwarf_function *function)
{
	uint32_t *slot = pd_u64map_at(loader->seen, function->id);
	if (!slot)
		return pd_no_memory();
	if (*slot != PD_NONE)
		return NULL;
	*slot = 0;
	const struct pd_bytes name = pd_profiled_name(function->name);
	return add(loader->names, pd_guid(name), name);
}

static struct pd_error *add_definition(void *loader, const struct pd_definition *definition)
{
	return add_function(loader, definition->function);
}

static struct pd_error *add_inlined(void *loader, const struct pd_inlined_call *inlined)
{
	return add_function(loader, inlined->callee);
}

struct pd_error *pd_guid_names_load(struct pd_binary *binary, struct pd_guid_names *names)
{
	pd_vec_each(descriptor, &pd_binary_names(binary)->list) {
		PD_TRY(add(names, descriptor->desc.guid, descriptor->desc.name));
	}
	names->has_inlinees = names->list.count;

	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	pd_vec_each(symbol, &symbols->list) {
		const struct pd_bytes name = pd_profiled_name(symbol->name);
		PD_TRY(add(names, name.size == symbol->name.size ? symbol->guid : pd_guid(name),
			   name));
	}

	struct pd_dwarf *dwarf;
	PD_TRY(pd_binary_dwarf(binary, &dwarf));
	PD_SCOPED(pd_u64map) seen = { 0 };
	struct loader loader = { names, &seen };
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(dwarf); unit++) {
		PD_TRY(pd_dwarf_each_definition(dwarf, unit, add_definition, &loader));
		PD_TRY(pd_dwarf_each_inlined(dwarf, unit, add_inlined, &loader));
		names->has_inlinees = true;
	}
	/* Without descriptors, a function that DWARF failed to name would seem not to exist. */
	return pd_binary_names(binary)->list.count ? NULL : pd_dwarf_require_whole(dwarf);
}
