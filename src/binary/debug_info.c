#include "binary/debug_info.h"

#include "object/elf/producer.h"
#include "probes/place/nameless_code.h"

struct pd_error *pd_find_records_without_debug_info(struct pd_binary *binary,
						    struct pd_record_numbers *ret)
{
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	const bool has_dwarf = pd_binary_holder(binary, ".debug_info");
	pd_vec_each(record, &probes->records) {
		if (!has_dwarf && pd_record_has_calls(record))
			return NULL;
	}
	const struct pd_descriptors *names = pd_binary_names(binary);
	/* rustc generates a main without debug info, which only calls the program's. */
	const struct pd_producer producer = pd_producer_of(pd_binary_elf(binary));
	const bool has_generated_main = producer.has_rustc && !producer.clangs;
	struct pd_dwarf *dwarf = NULL;
	for (uint32_t i = 0; i < probes->records.count; i++) {
		const struct pd_record *record = &probes->records.items[i];
		if (pd_record_has_calls(record) || pd_record_placement(probes, i) != PD_EXACT)
			continue;
		const struct pd_descriptor *descriptor = pd_descriptor_of(names, record->guid);
		const uint64_t address = probes->places[i].base + (uint64_t)record->low;
		const struct pd_symbol *symbol = pd_symbol_at(probes->symbols, address);
		if (!descriptor || descriptor->has_several_checksums ||
		    pd_is_compiler_helper(descriptor->desc.name) ||
		    (has_generated_main && pd_bytes_is(descriptor->desc.name, "main")) ||
		    !pd_checksum_calls(descriptor->desc.checksum) || !symbol || !symbol->size ||
		    pd_is_past_end(probes, i, address))
			continue;
		PD_TRY(pd_binary_dwarf(binary, &dwarf));
		if (!pd_dwarf_is_damaged(dwarf) && pd_dwarf_unit_at(dwarf, address) == PD_NONE &&
		    !pd_vec_push(ret, i))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_warn_of_missing_debug_info(struct pd_binary *binary)
{
	PD_FREE_VEC struct pd_record_numbers records = { 0 };
	PD_TRY(pd_find_records_without_debug_info(binary, &records));
	if (records.count)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: %zu function%s no debug info, so the profile lacks their call targets and inlined calls; compile with -g (--verify names them)",
			pd_binary_elf(binary)->path, records.count,
			records.count == 1 ? " has" : "s have");
	return NULL;
}
