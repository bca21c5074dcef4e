#include "binary/guid_names.h"

#include "base/numbering.h"
#include "object/dwarf/dwarf.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

struct loader {
	struct pd_guid_names *guid_names;
	struct pd_u64map seen; /* ids of DWARF functions, so that each is hashed once */
};

static void loader_deinit(struct loader *loader)
{
	pd_u64map_deinit(&loader->seen);
}

void pd_guid_names_deinit(struct pd_guid_names *guid_names)
{
	pd_vec_free(&guid_names->list);
	pd_u64map_deinit(&guid_names->by_guid);
}

static struct pd_error *add(struct pd_guid_names *guid_names, uint64_t guid, struct pd_bytes name)
{
	if (!name.size)
		return NULL;
	const uint32_t number = pd_u64map_number(&guid_names->by_guid, guid);
	if (number == PD_NONE ||
	    (number == guid_names->list.count &&
	     !pd_vec_push(&guid_names->list, (struct pd_guid_name){ guid, name })))
		return pd_no_memory();
	return NULL;
}

static struct pd_error *add_function(struct loader *loader,
				     const struct pd_dwarf_function *function)
{
	uint32_t *slot = pd_u64map_at(&loader->seen, function->id);
	if (!slot)
		return pd_no_memory();
	if (*slot != PD_NONE)
		return NULL;
	*slot = 0;
	const struct pd_bytes name = pd_profiled_name(function->name);
	return add(loader->guid_names, pd_guid(name), name);
}

static struct pd_error *add_definition(void *loader, const struct pd_definition *definition)
{
	return add_function(loader, definition->function);
}

static struct pd_error *add_inlined(void *loader, const struct pd_inlined_call *inlined)
{
	return add_function(loader, inlined->callee);
}

struct pd_error *pd_guid_names_load(struct pd_binary *binary, struct pd_guid_names *guid_names)
{
	pd_vec_each(descriptor, &pd_binary_names(binary)->list) {
		PD_TRY(add(guid_names, descriptor->desc.guid, descriptor->desc.name));
	}
	guid_names->has_inlinees = guid_names->list.count;

	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	pd_vec_each(symbol, &symbols->list) {
		const struct pd_bytes name = pd_profiled_name(symbol->name);
		PD_TRY(add(guid_names,
			   name.size == symbol->name.size ? symbol->guid : pd_guid(name), name));
	}

	struct pd_dwarf *dwarf;
	PD_TRY(pd_binary_dwarf(binary, &dwarf));
	PD_SCOPED(loader) loader = { .guid_names = guid_names };
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(dwarf); unit++) {
		PD_TRY(pd_dwarf_each_definition(dwarf, unit, add_definition, &loader));
		PD_TRY(pd_dwarf_each_inlined(dwarf, unit, add_inlined, &loader));
		guid_names->has_inlinees = true;
	}
	return NULL;
}
