/* The steps of placement and what they share. Only for this folder. */
#pragma once
#include "object/elf/producer.h"
#include "probes/place/nameless_code.h"
#include "probes/records/descriptors.h"

struct pd_resolver {
	struct pd_probes *probes; /* its places are what is being filled in */
	const struct pd_symbols *symbols;
	const struct pd_elf *code;
	struct pd_lazy_dwarf *dwarf;
	struct pd_producer producer;
	bool has_true_offsets; /* the linker has not moved instructions within functions */
	/* The descriptors, if the link may have both kept dead records and dropped live ones. */
	const struct pd_descriptors *compiled;
	struct pd_bodies nameless; /* functions that DWARF knows and no symbol is on */
};

/** Step 1: places the records that hang on an absolute address, and marks the rest relative. */
PD_MUST_USE struct pd_error *pd_place_chains(const struct pd_resolver *resolver,
					     const struct pd_probe_section *section);

/**
 * Step 3, for what step 2 (one record, one function, and it fits) leaves. `disputed` holds the
 * numbers of the records of those names, sorted by key and then in section order. It is used up.
 */
PD_MUST_USE struct pd_error *pd_place_disputes(struct pd_resolver *resolver,
					       struct pd_keyed *disputed, size_t count);

/** Step 4. After `.symver NAME, ALIAS@V, remove`, only DWARF knows the symbol of NAME's record. */
PD_MUST_USE struct pd_error *pd_place_versioned(const struct pd_resolver *resolver);

/** How many different functions of that name were compiled. */
static inline size_t pd_functions_compiled(const struct pd_descriptors *descriptors, uint64_t guid)
{
	const struct pd_descriptor *descriptor = pd_descriptor_of(descriptors, guid);
	if (!descriptor)
		return 0;
	/* The copies of a C++ inline function are one function. */
	if (!descriptor->has_rival && pd_bytes_starts(descriptor->desc.name, "_Z"))
		return 1;
	size_t count = 1;
	for (; descriptor->same_guid != PD_NONE; count++)
		descriptor = &descriptors->list.items[descriptor->same_guid];
	return count;
}

/** The same, or 0 if the link cannot have lost a namesake's records. */
static inline size_t pd_namesakes_compiled(const struct pd_resolver *resolver, uint64_t guid)
{
	return resolver->compiled ? pd_functions_compiled(resolver->compiled, guid) : 0;
}

/** How large a function must be to hold the record. A probe may stand just past the last byte. */
static inline uint64_t pd_record_need(const struct pd_record *record)
{
	if (record->has_absolute)
		return 0;
	return record->low < 0 ? UINT64_MAX : (uint64_t)record->high;
}

static inline bool pd_record_fits(const struct pd_record *record, const struct pd_symbol *symbol)
{
	return pd_record_need(record) <= pd_symbol_extent(symbol);
}

/** Counts the record from `symbol`, which must be in code, with `doubt`. */
static inline void pd_place_on(const struct pd_resolver *resolver, size_t record,
			       const struct pd_symbol *symbol, enum pd_reason reason)
{
	struct pd_place *place = &resolver->probes->places[record];
	if (!pd_elf_is_code(&resolver->symbols->elf->sections.items[symbol->section]))
		reason = PD_NOT_CODE;
	place->symbol = (uint32_t)(symbol - resolver->symbols->list.items);
	place->reason = (uint8_t)reason;
	place->base = pd_reason_placement(reason) == PD_UNRESOLVED ? 0 : symbol->address;
}
