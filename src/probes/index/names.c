#include "probes/index/names.h"

#include "object/names/guid.h"

static bool add(struct pd_index_list *list, uint32_t key)
{
	return pd_vec_push(list, (struct pd_keyed){ key, 0 });
}

static uint64_t guid_at(const struct pd_index *index, uint32_t descriptor_offset)
{
	struct pd_cursor cur = pd_cursor_at(&index->descriptors, descriptor_offset);
	return pd_cursor_u64(&cur);
}

bool pd_index_descriptors_of(struct pd_index *index, uint64_t guid, struct pd_index_list *list)
{
	const struct pd_slice bucket = pd_index_bucket_of(index, PD_DESCRIPTOR_STARTS, guid);
	for (size_t i = bucket.first; i < bucket.end; i++) {
		const uint32_t offset = pd_index_word(index, PD_DESCRIPTOR_OFFSETS, i);
		if (guid_at(index, offset) == guid && !add(list, offset))
			return false;
	}
	return true;
}

static struct pd_elf_symbol symbol_in(struct pd_index *index, enum pd_index_table table, size_t at)
{
	struct pd_elf_symbol symbol = { .name = "" };
	if (!pd_elf_symbol(&index->symbols, pd_index_word(index, table, at), &symbol))
		pd_index_fail(index, PD_INDEX_STALE);
	return symbol;
}

bool pd_index_names_function(struct pd_index *index, uint64_t guid)
{
	struct pd_slice bucket = pd_index_bucket_of(index, PD_DESCRIPTOR_STARTS, guid);
	for (size_t i = bucket.first; i < bucket.end; i++) {
		if (guid_at(index, pd_index_word(index, PD_DESCRIPTOR_OFFSETS, i)) == guid)
			return true;
	}
	bucket = pd_index_bucket_of(index, PD_NAME_STARTS, guid);
	for (size_t i = bucket.first; i < bucket.end; i++) {
		const struct pd_elf_symbol symbol = symbol_in(index, PD_NAME_SYMBOLS, i);
		if (pd_guid(pd_symbol_name(&symbol)) == guid)
			return true;
	}
	return false;
}

/*
 * It takes one symbol above the address, which bounds a symbol without a size, and as many below as
 * pd_symbol_at would try.
 */
bool pd_index_symbols_around(struct pd_index *index, uint64_t address, struct pd_index_list *list)
{
	if (list->count > PD_MAX_LISTED_SYMBOLS)
		return true;
	const size_t count = pd_index_size(index, PD_SYMBOLS_BY_ADDRESS);
	size_t end = 0;
	for (size_t above = count; end < above;) {
		const size_t middle = end + (above - end) / 2;
		if (symbol_in(index, PD_SYMBOLS_BY_ADDRESS, middle).address <= address)
			end = middle + 1;
		else
			above = middle;
	}
	size_t first = end, sized_starts = 0;
	for (uint64_t start = 0; first && !index->failure; first--) {
		const struct pd_elf_symbol symbol =
			symbol_in(index, PD_SYMBOLS_BY_ADDRESS, first - 1);
		const bool is_new = !sized_starts || symbol.address != start;
		if (is_new && sized_starts == PD_MAX_NESTED_SYMBOLS)
			break;
		if (is_new && symbol.size) {
			sized_starts++;
			start = symbol.address;
		}
	}
	for (size_t i = first; i < PD_MIN(end + 1, count); i++) {
		if (!add(list, pd_index_word(index, PD_SYMBOLS_BY_ADDRESS, i)))
			return false;
	}
	return true;
}

bool pd_index_symbols_named(struct pd_index *index, uint64_t guid, struct pd_index_list *list)
{
	const struct pd_slice bucket = pd_index_bucket_of(index, PD_NAME_STARTS, guid);
	for (size_t i = bucket.first; i < bucket.end && list->count <= PD_MAX_LISTED_SYMBOLS; i++) {
		const struct pd_elf_symbol symbol = symbol_in(index, PD_NAME_SYMBOLS, i);
		if (pd_guid(pd_symbol_name(&symbol)) == guid &&
		    !pd_index_symbols_around(index, symbol.address, list))
			return false;
	}
	return true;
}

bool pd_index_list_finish(struct pd_index_list *list)
{
	if (!pd_vec_sort_by_key(list))
		return false;
	pd_vec_drop_repeated_keys(list);
	return true;
}
