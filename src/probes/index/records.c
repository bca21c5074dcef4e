#include "probes/index/records.h"

#include "probes/records/scan.h"
#include "probes/records/spans.h"

#define LEAST_PROBE_BYTES 3
#define LEAST_NODE_BYTES 10

void pd_record_excerpt_deinit(struct pd_record_excerpt *excerpt)
{
	pd_probes_destroy(excerpt->probes);
	free(excerpt->symbol_entries);
	*excerpt = (struct pd_record_excerpt){ 0 };
}

/* Reads record `number` of the index: all of it if `is_scanned`, and otherwise only its head. */
static struct pd_record read_record(struct pd_index *index, size_t number, bool is_scanned)
{
	const size_t offset = pd_index_word(index, PD_RECORD_OFFSETS, number);
	const size_t end = number + 1 < pd_index_size(index, PD_RECORD_OFFSETS)
				   ? pd_index_word(index, PD_RECORD_OFFSETS, number + 1)
				   : index->probes.size;
	struct pd_record record = { .offset = offset };
	struct pd_cursor cur = pd_cursor_at(&index->probes, offset);
	if (offset >= end || end > index->probes.size) {
		pd_index_fail(index, PD_INDEX_STALE);
		return record;
	}
	cur.end = index->probes.data + end;
	if (is_scanned) {
		pd_scan_record(&cur, PD_DIALECT_LLVM, &record);
	} else {
		const struct pd_raw_node node = pd_read_node(&cur, 0);
		const struct pd_raw_probe first = node.probes ? pd_read_probe(&cur, PD_DIALECT_LLVM)
							      : (struct pd_raw_probe){ 0 };
		record.guid = node.guid;
		record.key = pd_is_sentinel(first.flags) ? first.location : node.guid;
		record.size = (uint32_t)(end - offset);
		record.probes = record.size / LEAST_PROBE_BYTES;
		record.nodes = record.size / LEAST_NODE_BYTES + 1;
	}
	if (cur.why || record.size != end - offset)
		pd_index_fail(index, PD_INDEX_STALE);
	return record;
}

/* Appends record `number` of the index, with its place, to the excerpt. */
static void add_record(struct pd_index *index, size_t number, bool is_scanned,
		       struct pd_record_excerpt *excerpt)
{
	struct pd_probes *probes = excerpt->probes;
	const size_t at = probes->records.count++;
	const uint32_t flags = pd_index_word(index, PD_RECORD_FLAGS, number / 4) >> number % 4 * 8;
	const size_t anchor = pd_index_word(index, PD_RECORD_ANCHORS, number);
	struct pd_place *place = &probes->places[at];
	probes->records.items[at] =
		read_record(index, number, is_scanned || !(flags & PD_INDEXED_SYMBOL));
	*place = (struct pd_place){ .section = (uint32_t)probes->sections.count - 1,
				    .symbol = PD_NONE,
				    .reason = flags & PD_INDEXED_REASON,
				    .is_relative = flags & PD_INDEXED_RELATIVE };
	excerpt->symbol_entries[at] = flags & PD_INDEXED_SYMBOL ? (uint32_t)anchor : PD_NONE;
	struct pd_elf_symbol symbol = { .name = "" };
	if (place->reason >= PD_REASON_COUNT ||
	    ((flags & PD_INDEXED_SYMBOL) && !pd_elf_symbol(&index->symbols, anchor, &symbol))) {
		pd_index_fail(index, PD_INDEX_DAMAGED);
		return;
	}
	if (flags & PD_INDEXED_BASE)
		place->base = pd_index_word(index, PD_RECORD_BASES, 2 * anchor) |
			      (uint64_t)pd_index_word(index, PD_RECORD_BASES, 2 * anchor + 1) << 32;
	else if (pd_reason_placement(place->reason) != PD_UNRESOLVED)
		place->base = symbol.address;
}

/*
 * Loads the records whose numbers are the keys of `list`, which may repeat. Afterwards the list is
 * sorted, and each key is the record's new number in the excerpt.
 */
static struct pd_error *load_records(struct pd_index *index, struct pd_record_list *list,
				     bool is_scanned, struct pd_record_excerpt *ret)
{
	PD_TRY(pd_probes_create(index->elf, PD_DIALECT_LLVM, &ret->probes));
	struct pd_probes *probes = ret->probes;
	probes->sections.count = 0;
	probes->places = pd_alloc_array(list->count, sizeof(*probes->places));
	ret->symbol_entries = pd_alloc_array(list->count, sizeof(*ret->symbol_entries));
	if (!probes->places || !ret->symbol_entries ||
	    !pd_vec_reserve(&probes->records, list->count) ||
	    !pd_vec_push(&probes->sections, (struct pd_probe_section){ .bytes = index->probes }) ||
	    !pd_vec_sort_by_key(list))
		return pd_no_memory();
	uint64_t last = UINT64_MAX;
	pd_vec_each(entry, list) {
		if (entry->key != last)
			add_record(index, last = entry->key, is_scanned, ret);
		entry->key = probes->records.count - 1;
	}
	probes->sections.items[0].end_record = (uint32_t)probes->records.count;
	return NULL;
}

struct pd_error *pd_index_records_in(struct pd_index *index, const struct pd_range *ranges,
				     size_t count, struct pd_record_excerpt *ret)
{
	const uint64_t origin = pd_index_header(index, PD_AT_ORIGIN) |
				(uint64_t)pd_index_header(index, PD_AT_ORIGIN + 1) << 32;
	const uint32_t shift = pd_index_header(index, PD_AT_SHIFT) - PD_INDEX_PART_BITS;
	const uint32_t mask = (1u << PD_INDEX_PART_BITS) - 1;
	PD_FREE_VEC struct pd_record_list list = { 0 };
	PD_FREE_VEC struct pd_ranges extents = { 0 };
	for (const struct pd_range *range = ranges; range < ranges + count; range++) {
		if (range->last < origin)
			continue;
		/* In sixteenths of a bucket. */
		const uint64_t first = (PD_MAX(range->first, origin) - origin) >> shift;
		const uint64_t last = (range->last - origin) >> shift;
		for (uint64_t start = first & ~(uint64_t)mask;
		     start <= last &&
		     (start >> PD_INDEX_PART_BITS) + 1 < pd_index_size(index, PD_CODE_STARTS);
		     start += mask + 1) {
			const struct pd_slice bucket = pd_index_bucket_at(
				index, PD_CODE_STARTS, start >> PD_INDEX_PART_BITS);
			for (size_t i = bucket.first; i < bucket.end; i++) {
				const uint32_t word = pd_index_word(index, PD_CODE_RECORDS, i);
				if (start + (word >> PD_INDEX_RECORD_BITS & mask) > last ||
				    start + (word >> (PD_INDEX_RECORD_BITS + PD_INDEX_PART_BITS)) <
					    first)
					continue;
				const struct pd_keyed entry = {
					word & ((1u << PD_INDEX_RECORD_BITS) - 1),
					(uint32_t)extents.count
				};
				if (!pd_vec_push(&list, entry) || !pd_vec_push(&extents, *range))
					return pd_no_memory();
			}
		}
	}
	PD_TRY(load_records(index, &list, false, ret));
	/* The index has no exact spans, so each record gets the ranges that it was found by. */
	pd_vec_each(entry, &list) {
		const struct pd_range extent = extents.items[entry->index];
		if (!pd_vec_push(&ret->probes->spans, (struct pd_span){ extent.first, extent.last,
									(uint32_t)entry->key }))
			return pd_no_memory();
	}
	return pd_spans_sort(ret->probes);
}

struct pd_error *pd_index_records_of(struct pd_index *index, const struct pd_filter *filter,
				     struct pd_record_excerpt *ret)
{
	PD_FREE_VEC struct pd_record_list list = { 0 };
	for (size_t slot = 0; filter->guids.count && slot <= filter->guids.mask; slot++) {
		if (!filter->guids.slots[slot].used)
			continue;
		const uint64_t guid = filter->guids.slots[slot].key;
		const struct pd_slice bucket = pd_index_bucket_of(index, PD_COPY_STARTS, guid);
		for (size_t i = bucket.first; i < bucket.end; i++) {
			const uint32_t word = pd_index_word(index, PD_COPY_RECORDS, i);
			if (word == ((uint32_t)guid | PD_INDEX_WIDESPREAD))
				return NULL;
			if (!(word & PD_INDEX_WIDESPREAD) &&
			    !pd_vec_push(&list, (struct pd_keyed){ word, 0 }))
				return pd_no_memory();
		}
	}
	PD_TRY(load_records(index, &list, true, ret));
	return index->failure ? NULL : pd_spans_build(ret->probes, 1);
}
