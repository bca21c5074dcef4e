#include "object/elf/symbols.h"

#include "base/bounds.h"
#include "base/numbering.h"
#include "object/names/guid.h"

/* Names are hashed in batches, while their bytes are still in the cache. */
#define BATCH 1024

/*
 * The last function of the C runtime's start-up code. It has no size and must not be given one: the
 * program's own code follows it, perhaps without a symbol.
 */
#define LAST_OF_START_UP_CODE "frame_dummy"

static bool is_code_symbol(const struct pd_elf_symbol *symbol)
{
	if (!symbol->section || !*symbol->name)
		return false;
	return symbol->type == STT_FUNC ||
	       (symbol->type == STT_NOTYPE && symbol->size && pd_elf_is_code(symbol->section));
}

static void hash_batch(struct pd_symbol *symbols, size_t count)
{
	struct pd_bytes names[BATCH];
	uint64_t guids[BATCH];
	for (size_t i = 0; i < count; i++)
		names[i] = symbols[i].name;
	if (count)
		pd_guid_many(names, count, guids);
	for (size_t i = 0; i < count; i++)
		symbols[i].guid = guids[i];
}

/* Reads the `count` entries that `entries` lists or, if that is NULL, the table's first `count`. */
static struct pd_error *read_list(const struct pd_elf_symtab *table, const struct pd_keyed *entries,
				  size_t count, struct pd_symbols *symbols)
{
	if (!pd_vec_reserve(&symbols->list, count + 1))
		return pd_no_memory();
	uint64_t budget = PD_FREE_SYMBOL_NAME_BYTES +
			  PD_MAX_SYMBOL_NAME_SHARING * (uint64_t)table->names.size;
	size_t hashed = 0;
	struct pd_elf_symbol entry;
	for (size_t next = 0; next < count; next++) {
		const size_t i = entries ? entries[next].key : next;
		if (!pd_elf_symbol(table, i, &entry))
			continue;
		if (entry.type == STT_GNU_IFUNC && entry.section &&
		    pd_u64map_number(&symbols->resolvers, entry.address) == PD_NONE)
			return pd_no_memory();
		if (!is_code_symbol(&entry))
			continue;
		const size_t length = pd_symbol_name(&entry).size;
		if (length > PD_MAX_NAME_BYTES || length > budget)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: %s: symbol %zu: past the limit on names: 1 MiB each, and in all 256 MiB plus 16 times the string table",
				table->elf->path, table->section->name, i);
		budget -= length;
		symbols->versioned += entry.name[length] == '@';
		symbols->fragments += entry.type == STT_NOTYPE;
		symbols->list.items[symbols->list.count++] = (struct pd_symbol){
			.address = entry.address,
			.size = entry.size,
			.name = { (const uint8_t *)entry.name, length },
			.entry = (uint32_t)i,
			.section = entry.section->index,
			.type = entry.type,
			.binding = entry.binding,
			.visibility = entry.visibility,
			.has_version = entry.name[length] == '@',
		};
		if (symbols->list.count - hashed == BATCH) {
			hash_batch(symbols->list.items + hashed, BATCH);
			hashed += BATCH;
		}
	}
	hash_batch(symbols->list.items + hashed, symbols->list.count - hashed);
	return NULL;
}

static struct pd_error *index_list(struct pd_symbols *symbols)
{
	struct pd_symbol *list = symbols->list.items;
	const size_t count = symbols->list.count;
	if (!pd_u64map_reserve(&symbols->by_guid, count + 1) ||
	    !pd_vec_reserve(&symbols->by_address, count))
		return pd_no_memory();
	/* Backwards, so that each chain of symbols with one name ends up in table order. */
	for (size_t i = count; i--;) {
		pd_u64map_prefetch(&symbols->by_guid, list[i < 16 ? 0 : i - 16].guid);
		uint32_t *first = pd_u64map_at(&symbols->by_guid, list[i].guid);
		if (!first)
			return pd_no_memory();
		list[i].same_name = *first;
		*first = (uint32_t)i;
		symbols->by_address.items[i] = (struct pd_keyed){ list[i].address, (uint32_t)i };
	}
	symbols->by_address.count = count;
	return pd_vec_sort_by_key(&symbols->by_address) ? NULL : pd_no_memory();
}

/*
 * A symbol of size 0 is either a label inside a function, which is noted in around_label, or a
 * function whose size was left out, which is taken to reach the next symbol.
 */
static struct pd_error *infer_missing_sizes(struct pd_symbols *symbols)
{
	PD_FREE_VEC PD_VEC(struct pd_keyed) sizeless = { 0 };
	for (uint32_t i = 0; i < symbols->list.count; i++) {
		const struct pd_symbol *symbol = &symbols->list.items[i];
		if (!symbol->size &&
		    !pd_vec_push(&sizeless, (struct pd_keyed){ symbol->address, i }))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&sizeless))
		return pd_no_memory();
	pd_vec_each(entry, &sizeless) {
		struct pd_symbol *symbol = &symbols->list.items[entry->index];
		const struct pd_symbol *around = pd_symbol_at(symbols, symbol->address);
		if (around && around->size) {
			uint32_t *slot = pd_u64map_at(&symbols->around_label, symbol->address);
			if (!slot)
				return pd_no_memory();
			*slot = (uint32_t)(around - symbols->list.items);
			continue;
		}
		const struct pd_elf_section *section =
			&symbols->elf->sections.items[symbol->section];
		const size_t next = pd_vec_count_up_to(&symbols->by_address, symbol->address);
		uint64_t end = section->address + section->size;
		if (next < symbols->by_address.count)
			end = PD_MIN(end, symbols->by_address.items[next].key);
		/* Without .symtab, the next function need not have a symbol. */
		if (!symbols->is_stripped && !pd_bytes_is(symbol->name, LAST_OF_START_UP_CODE) &&
		    section->address <= symbol->address && symbol->address < end)
			symbol->implied_size = (uint32_t)PD_MIN(end - symbol->address, UINT32_MAX);
	}
	return NULL;
}

struct pd_error *pd_symbols_load_some(const struct pd_elf *elf, const struct pd_keyed *entries,
				      size_t count, struct pd_symbols **ret)
{
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(elf, &table));
	PD_AUTO(pd_symbols) *symbols = calloc(1, sizeof(*symbols));
	if (!symbols)
		return pd_no_memory();
	symbols->elf = elf;
	symbols->is_stripped = !table.section || table.section->type != SHT_SYMTAB;
	PD_TRY(read_list(&table, entries, PD_MIN(count, table.count), symbols));
	/* Few of the names will be read again, so let the kernel drop their pages. */
	if (count == SIZE_MAX && table.section && table.section->link < elf->sections.count) {
		const struct pd_section names =
			pd_elf_stored(elf, &elf->sections.items[table.section->link]);
		pd_section_evict(&names, 0, names.size);
	}
	PD_TRY(index_list(symbols));
	PD_TRY(infer_missing_sizes(symbols));
	*ret = PD_TAKE(symbols);
	return NULL;
}

struct pd_error *pd_symbols_load(const struct pd_elf *elf, struct pd_symbols **ret)
{
	return pd_symbols_load_some(elf, NULL, SIZE_MAX, ret);
}

static int compare_entries(const void *entry, const void *symbol)
{
	return PD_COMPARE(*(const uint32_t *)entry, ((const struct pd_symbol *)symbol)->entry);
}

uint32_t pd_symbol_of_entry(const struct pd_symbols *symbols, uint32_t entry)
{
	const struct pd_symbol *symbol = bsearch(&entry, symbols->list.items, symbols->list.count,
						 sizeof(*symbol), compare_entries);
	return symbol ? (uint32_t)(symbol - symbols->list.items) : PD_NONE;
}

void pd_symbols_destroy(struct pd_symbols *symbols)
{
	if (!symbols)
		return;
	pd_vec_free(&symbols->list);
	pd_vec_free(&symbols->by_address);
	pd_u64map_deinit(&symbols->by_guid);
	pd_u64map_deinit(&symbols->around_label);
	pd_u64map_deinit(&symbols->resolvers);
	free(symbols);
}

/*
 * The nearest symbol below the address may be nested in the one that covers it, and end too early.
 * So this goes back over a few start addresses, and tries the aliases at each.
 */
const struct pd_symbol *pd_symbol_at(const struct pd_symbols *symbols, uint64_t address)
{
	const struct pd_keyed *sorted = symbols->by_address.items;
	size_t end = pd_vec_count_up_to(&symbols->by_address, address);
	for (uint32_t tries = 0; end && tries < PD_MAX_NESTED_SYMBOLS; tries++) {
		const uint64_t start = sorted[end - 1].key;
		const size_t first = end > 1 && sorted[end - 2].key == start
					     ? pd_vec_count_below(&symbols->by_address, start)
					     : end - 1;
		for (size_t i = first; i < end && i < first + PD_MAX_ALIASES_SEARCHED; i++) {
			const struct pd_symbol *symbol = &symbols->list.items[sorted[i].index];
			if (address - start < pd_symbol_extent(symbol))
				return symbol;
		}
		const struct pd_symbol *around =
			pd_symbol_number(symbols, pd_u64map_get(&symbols->around_label, start));
		if (around && address - around->address < around->size)
			return around;
		end = first;
	}
	return NULL;
}

bool pd_is_ifunc_resolver(const struct pd_symbols *symbols, uint64_t address)
{
	return pd_u64map_get(&symbols->resolvers, address) != PD_NONE;
}

bool pd_candidates_next(struct pd_candidates *candidates, uint64_t *ret)
{
	if (candidates->dropped++ < PD_MAX_SUFFIXES && pd_drop_suffix(&candidates->name)) {
		*ret = pd_guid(candidates->name);
		return true;
	}
	const struct pd_symbol *symbol =
		pd_next_alias(candidates->symbols, candidates->address, &candidates->next);
	if (!symbol)
		return false;
	candidates->name = symbol->name;
	candidates->dropped = 0;
	*ret = symbol->guid;
	return true;
}

bool pd_symbol_belongs_to(const struct pd_symbols *symbols, const struct pd_symbol *symbol,
			  uint64_t guid)
{
	if (symbol->guid == guid)
		return true;
	size_t steps = 0;
	struct pd_candidates candidates = pd_candidates_at(symbols, symbol->address);
	for (uint64_t candidate; pd_candidates_next(&candidates, &candidate);) {
		if (candidate == guid || steps++ > PD_MAX_ALIASES)
			return true;
		pd_symbols_each(named, symbols, candidate) {
			pd_symbols_each(wanted, symbols, guid) {
				if (named->address == wanted->address || steps++ > PD_MAX_ALIASES)
					return true;
			}
		}
	}
	return false;
}
