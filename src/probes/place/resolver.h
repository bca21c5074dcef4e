/* The state and helpers that the steps of placement share. Only this folder includes it. */
#pragma once
#include "object/elf/producer.h"
#include "probes/place/nameless_code.h"
#include "probes/records/descriptors.h"

struct pd_resolver {
	struct pd_probes *probes; /* its places are what is being filled in */
	const struct pd_symbols *symbols;
	const struct pd_elf *code; /* the file that has the instructions */
	struct pd_lazy_dwarf *dwarf;
	struct pd_producer producer;
	bool has_true_offsets; /* the linker has not moved instructions within functions */
	/*
	 * The descriptors, which tell how many functions of a name were compiled. It is NULL unless
	 * the link may have kept the records of dead code and dropped those of live code.
	 */
	const struct pd_descriptors *compiled;
	struct pd_bodies nameless; /* functions that DWARF describes and that have no symbol */
};

/** Step 1: places the records that depend on an absolute address, and marks the rest relative. */
PD_MUST_USE struct pd_error *pd_place_chains(const struct pd_resolver *resolver,
					     const struct pd_probe_section *section);

/**
 * Step 3: places the records of ambiguous names. Each item is a record's key and its number, and
 * they are sorted by both.
 */
PD_MUST_USE struct pd_error *pd_place_ambiguous(const struct pd_resolver *resolver,
						const struct pd_keyed *records, size_t count);

/** Step 4: places the records whose function has only a versioned symbol of another name. */
PD_MUST_USE struct pd_error *pd_place_versioned(const struct pd_resolver *resolver);

/** How many different functions of that name were compiled: each has left a descriptor. */
static inline size_t pd_functions_compiled(const struct pd_descriptors *descriptors, uint64_t guid)
{
	const struct pd_descriptor *descriptor = pd_descriptor_of(descriptors, guid);
	if (!descriptor)
		return 0;
	/* The copies of a C++ inline function are one function. */
	if (!descriptor->has_several_checksums && pd_bytes_starts(descriptor->desc.name, "_Z"))
		return 1;
	size_t count = 1;
	for (; descriptor->same_guid != PD_NONE; count++)
		descriptor = &descriptors->list.items[descriptor->same_guid];
	return count;
}

/** How large a function must be to hold the record. A probe may stand just past the last byte. */
static inline uint64_t pd_record_min_size(const struct pd_record *record)
{
	if (record->has_absolute)
		return 0;
	return record->low < 0 ? UINT64_MAX : (uint64_t)record->high;
}

static inline bool pd_record_fits(const struct pd_record *record, const struct pd_symbol *symbol)
{
	return pd_record_min_size(record) <= pd_symbol_extent(symbol);
}

/**
 * Makes `symbol` the record's function and, unless `reason` leaves it unresolved, its base. A
 * symbol outside the code makes the reason PD_NOT_CODE.
 */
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
