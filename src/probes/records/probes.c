#include "probes/records/probes.h"

void pd_probes_destroy(struct pd_probes *probes)
{
	if (!probes)
		return;
	pd_vec_free(&probes->sections);
	pd_vec_free(&probes->records);
	pd_vec_free(&probes->spans);
	pd_vec_free(&probes->unplaced);
	free(probes->places);
	free(probes->max_last);
	free(probes);
}

uint64_t pd_record_function_end(const struct pd_probes *probes, size_t record)
{
	const struct pd_record *stored = &probes->records.items[record];
	const struct pd_symbol *symbol =
		pd_symbol_number(probes->symbols, probes->places[record].symbol);
	/* An absolute record has no symbol of its own, so one of its name is looked up. */
	if (!symbol) {
		symbol = pd_symbol_named(probes->symbols, stored->key);
		if (symbol && symbol->same_name != PD_NONE)
			symbol = pd_symbol_at(probes->symbols,
					      probes->places[record].base + (uint64_t)stored->low);
		if (symbol && symbol->guid != stored->key)
			symbol = NULL;
	}
	return symbol && symbol->size ? symbol->address + symbol->size : PD_DELETED_ADDRESS;
}

void pd_records_evict(const struct pd_probes *probes, size_t first, size_t last)
{
	const struct pd_probe_section *section =
		&probes->sections.items[probes->places[first].section];
	const struct pd_record *end = &probes->records.items[PD_MIN(last, section->end_record - 1)];
	const size_t offset = probes->records.items[first].offset;
	pd_section_evict(&section->bytes, offset, end->offset + end->size - offset);
}
