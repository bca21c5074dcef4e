#include "binary/code_map.h"

#include "object/names/guid.h"

/*
 * Threads write their output in turn, so one waits whenever its neighbour's batch takes longer.
 * Batches of this size differ little in cost.
 */
#define BYTES_PER_BATCH 16384

/* The addresses at which regions start. */
struct cuts {
	struct pd_keyed *items; /* the index is a symbol's, or PD_NONE */
	size_t count, capacity;
};

static struct pd_error *find_cuts(const struct pd_symbols *symbols, const struct pd_probes *probes,
				  struct cuts *cuts)
{
	pd_vec_each(entry, &symbols->by_address) {
		if (!pd_vec_push(cuts, *entry))
			return pd_no_memory();
	}
	for (size_t i = 0; probes && i < probes->spans.count; i++) {
		const struct pd_span *span = &probes->spans.items[i];
		if (!probes->places[span->record].is_relative &&
		    !pd_symbol_at(symbols, span->first) &&
		    !pd_vec_push(cuts, (struct pd_keyed){ span->first, PD_NONE }))
			return pd_no_memory();
	}
	return pd_vec_sort_by_key(cuts) ? NULL : pd_no_memory();
}

static struct pd_error *cut_section(struct pd_code_map *map, const struct pd_symbols *symbols,
				    const struct cuts *cuts, const struct pd_elf_section *section)
{
	const uint64_t end = section->address + section->size;
	if (!pd_vec_push(&map->regions,
			 (struct pd_code_region){ section->address, end, section, NULL }))
		return pd_no_memory();
	for (size_t i = pd_vec_count_below(cuts, section->address);
	     i < cuts->count && cuts->items[i].key < end; i++) {
		const uint64_t start = cuts->items[i].key;
		const struct pd_symbol *symbol = pd_symbol_number(symbols, cuts->items[i].index);
		struct pd_code_region *last = pd_vec_last(&map->regions);
		if (start != last->start) {
			last->end = start;
			if (!pd_vec_push(&map->regions,
					 (struct pd_code_region){ start, end, section, symbol }))
				return pd_no_memory();
		} else if (symbol && (!last->symbol || symbol->size > last->symbol->size)) {
			last->symbol = symbol;
		}
	}
	return NULL;
}

static struct pd_error *make_batches(struct pd_code_map *map)
{
	map->batches.count = 0;
	uint64_t size = BYTES_PER_BATCH;
	pd_vec_each(region, &map->regions) {
		if (size >= BYTES_PER_BATCH) {
			size = 0;
			if (!pd_vec_push(&map->batches, (struct pd_code_batch){ .first = region }))
				return pd_no_memory();
		}
		struct pd_code_batch *batch = pd_vec_last(&map->batches);
		batch->end = region + 1;
		batch->addresses = (struct pd_range){ batch->first->start, region->end - 1 };
		size += region->end - region->start;
	}
	return NULL;
}

struct pd_error *pd_code_map_build(const struct pd_elf *elf, const struct pd_symbols *symbols,
				   const struct pd_probes *probes, struct pd_code_map *ret)
{
	*ret = (struct pd_code_map){ .elf = elf };
	PD_FREE_VEC struct cuts cuts = { 0 };
	PD_TRY(find_cuts(symbols, probes, &cuts));
	uint64_t total = 0;
	pd_vec_each(entry, &elf->by_address) {
		const struct pd_elf_section *section = &elf->sections.items[entry->index];
		if (!pd_elf_is_code(section) || !pd_elf_stored(elf, section).size)
			continue;
		total += section->size;
		if (total > elf->image.size ||
		    section->address + section->size < section->address ||
		    (ret->regions.count && section->address < pd_vec_last(&ret->regions)->end))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: %s overlaps other code, as in an overlay or a damaged file; --probes lists the probes without reading the code",
				elf->path, section->name);
		PD_TRY(cut_section(ret, symbols, &cuts, section));
	}
	return make_batches(ret);
}

static void want(const struct pd_code_map *map, bool *is_wanted, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(map, address);
	if (region)
		is_wanted[region - map->regions.items] = true;
}

struct pd_error *pd_code_map_filter(struct pd_code_map *map, const struct pd_probes *probes,
				    const struct pd_filter *filter)
{
	PD_FREE bool *is_wanted = pd_alloc_array(map->regions.count, sizeof(*is_wanted));
	if (!is_wanted)
		return pd_no_memory();
	pd_vec_each(symbol, &probes->symbols->list) {
		const struct pd_bytes parent = pd_fragment_parent(symbol->name);
		if (pd_filter_has(filter, symbol->guid) ||
		    (parent.size && pd_filter_has(filter, pd_guid(parent))))
			want(map, is_wanted, symbol->address);
	}
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t record = 0; record < probes->records.count; record++) {
		PD_TRY(pd_probe_set_filter(&set, probes, record, filter));
		pd_vec_each(probe, &set.probes) {
			if (pd_probe_is_placed(probe))
				want(map, is_wanted, probe->address);
		}
	}
	size_t kept = 0;
	for (size_t i = 0; i < map->regions.count; i++) {
		if (is_wanted[i])
			map->regions.items[kept++] = map->regions.items[i];
	}
	map->regions.count = kept;
	return make_batches(map);
}

void pd_code_map_deinit(struct pd_code_map *map)
{
	pd_vec_free(&map->regions);
	pd_vec_free(&map->batches);
}

const struct pd_code_region *pd_region_at(const struct pd_code_map *map, uint64_t address)
{
	const size_t started = pd_vec_count_up_to(&map->regions, address);
	return started && address < map->regions.items[started - 1].end
		       ? &map->regions.items[started - 1]
		       : NULL;
}
