/*
 * The addresses that are asked about are sorted and grouped by function. Each function's probes and
 * code are decoded into a pd_block_map, which answers its group and is kept for later questions.
 */
#include "lookup/nearest.h"

#include "base/numbering.h"
#include "base/parallel.h"
#include "object/code/landing_pads.h"

/* For more functions than this, it is quicker to load all probes and use every core. */
#define MAX_INDEXED_FUNCTIONS 4096
#define FUNCTIONS_PER_TASK 64

/* A function, and the questions about it. */
struct group {
	uint64_t address, size;
	uint32_t symbol;  /* its number in the symbol table */
	bool needs_block; /* as in pd_nearest */
	struct pd_slice questions;
};

struct search {
	struct pd_nearest_cache *cache;
	struct pd_probe_tables *tables;
	const struct pd_filter *filter;
	struct pd_nearest *questions;
	PD_VEC(struct group) groups;
};

static void search_deinit(struct search *search)
{
	pd_vec_free(&search->groups);
}

/* What a task uses again for each of its functions. */
struct scratch {
	struct pd_probe_set set;
	PD_VEC(uint32_t) offsets;
	struct pd_function_code code;
};

static void scratch_deinit(struct scratch *scratch)
{
	pd_probe_set_deinit(&scratch->set);
	pd_vec_free(&scratch->offsets);
	pd_function_code_deinit(&scratch->code);
}

void pd_nearest_cache_init(struct pd_nearest_cache *cache, size_t budget)
{
	*cache = (struct pd_nearest_cache){ .lock = PTHREAD_MUTEX_INITIALIZER };
	pd_cache_init(&cache->maps, budget);
}

void pd_nearest_cache_deinit(struct pd_nearest_cache *cache)
{
	pd_cache_deinit(&cache->maps);
	pd_vec_free(&cache->references);
}

/*
 * Reads the file's relocations. It opens the file again, because another thread may be calling
 * libelf on `elf`.
 */
static struct pd_error *read_references(const struct pd_elf *elf, struct pd_references *ret)
{
	PD_AUTO(pd_elf) *own = NULL;
	PD_TRY(pd_elf_open(elf->path, elf->image, elf->is_mapped, &own));
	return pd_elf_references(own, ret);
}

/*
 * Loads the relocations once; after that they do not change. Only a jump table needs them, so
 * damaged ones are no error.
 */
static struct pd_error *load_references(struct pd_nearest_cache *cache, const struct pd_elf *elf)
{
	pthread_mutex_lock(&cache->lock);
	PD_AUTO(pd_error) *error =
		cache->has_references ? NULL : read_references(elf, &cache->references);
	if (error)
		cache->references.count = 0;
	cache->has_references = !pd_error_is_no_memory(error);
	pthread_mutex_unlock(&cache->lock);
	return pd_error_is_no_memory(error) ? PD_TAKE(error) : NULL;
}

/* Leaves `code` empty if the file lacks the function's bytes, or there is no decoder for them. */
static struct pd_error *decode_code(const struct search *search, const struct group *function,
				    struct pd_function_code *code)
{
	const struct pd_elf *elf = pd_binary_elf(search->tables->binary);
	struct pd_arch arch;
	code->instructions.count = 0;
	if (!pd_arch_init(&arch, elf->header.e_machine) || function->size > PD_MAX_DECODED_FUNCTION)
		return NULL;
	const struct pd_code bytes = pd_code_in(&arch, elf, function->address, function->size);
	if (!pd_function_decode(code, bytes))
		return pd_no_memory();
	/* The quick way finds the same blocks, unless there may be a jump table or a trap. */
	bool has_table = false, has_trap = !pd_arch_is_x86(&arch);
	pd_vec_each(instruction, &code->instructions) {
		has_table |= instruction->kind == PD_INSN_INDIRECT_JUMP;
		has_trap |= instruction->halts || instruction->kind == PD_INSN_INVALID;
	}
	static const struct pd_references none;
	if (has_table)
		PD_TRY(load_references(search->cache, elf));
	if ((has_table || has_trap) &&
	    !pd_function_analyze(code, bytes, elf, has_table ? &search->cache->references : &none))
		return pd_no_memory();
	if (pd_mark_landing_pads(code, elf))
		pd_function_number_blocks(code);
	return NULL;
}

/*
 * Whether a probe of the function itself is at its first byte. Those that are there may all belong
 * to an empty last block of the function before it.
 */
static struct pd_error *has_own_probe_at(const struct search *search, uint64_t address,
					 struct pd_probe_set *set, bool *ret)
{
	const struct pd_range range = { address, address };
	/* An index loads symbols only on request, and for the whole function that would be slow. */
	if (!pd_probe_tables_has_all(search->tables))
		PD_TRY(pd_probe_tables_select(search->tables,
					      (struct pd_selection){ &range, 1, search->filter, 1 },
					      true, set));
	*ret = false;
	for (size_t i = 0; i < set->probes.count && set->probes.items[i].address == address; i++)
		*ret |= !pd_is_past_end(&search->tables->probes,
					set->nodes.items[set->probes.items[i].node].record,
					address);
	return NULL;
}

/* Decodes one function's probes and code, and makes its block map. */
static struct pd_error *map_function(const struct search *search, const struct group *function,
				     struct scratch *scratch, struct pd_block_map **ret)
{
	const struct pd_range range = { function->address, function->address + function->size - 1 };
	PD_TRY(pd_probe_tables_select_unnamed(search->tables,
					      (struct pd_selection){ &range, 1, search->filter, 1 },
					      &scratch->set));
	scratch->offsets.count = 0;
	pd_vec_each(probe, &scratch->set.probes) {
		const uint32_t offset = (uint32_t)(probe->address - range.first);
		if (function->needs_block && probe->type != PD_BLOCK)
			continue;
		if ((!scratch->offsets.count || *pd_vec_last(&scratch->offsets) != offset) &&
		    !pd_vec_push(&scratch->offsets, offset))
			return pd_no_memory();
	}
	const uint32_t *offsets = scratch->offsets.items;
	size_t count = scratch->offsets.count;
	bool is_first_own = true;
	if (count && !offsets[0])
		PD_TRY(has_own_probe_at(search, range.first, &scratch->set, &is_first_own));
	if (!is_first_own) {
		offsets++;
		count--;
	}
	if (count)
		PD_TRY(decode_code(search, function, &scratch->code));
	*ret = pd_block_map_create(&scratch->code, offsets, count);
	return *ret ? NULL : pd_no_memory();
}

static void answer_group(const struct search *search, const struct group *function,
			 const struct pd_block_map *map)
{
	for (size_t i = function->questions.first; i < function->questions.end; i++) {
		struct pd_nearest *question = &search->questions[i];
		const struct pd_stretch *stretch =
			pd_block_map_at(map, (uint32_t)(question->address - function->address));
		if (!stretch)
			continue;
		question->address = function->address + stretch->probe;
		question->match =
			stretch->is_same_block ? PD_MATCH_SAME_BLOCK : PD_MATCH_OTHER_BLOCK;
	}
}

static struct pd_error *answer_groups(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	const struct search *search = context;
	struct pd_cache *maps = &search->cache->maps;
	PD_SCOPED(scratch) scratch = { 0 };
	const size_t end = PD_MIN((task + 1) * FUNCTIONS_PER_TASK, search->groups.count);
	for (size_t i = task * FUNCTIONS_PER_TASK; i < end; i++) {
		const struct group *function = &search->groups.items[i];
		const uint64_t key = pd_pair(function->needs_block, function->symbol);
		const struct pd_block_map *kept = pd_cache_acquire(maps, key, &(bool){ false });
		if (kept) {
			answer_group(search, function, kept);
			pd_cache_release(maps, key);
			continue;
		}
		struct pd_block_map *map;
		PD_TRY(map_function(search, function, &scratch, &map));
		answer_group(search, function, map);
		pd_cache_put(maps, key, map, pd_block_map_size(map));
	}
	return NULL;
}

static struct pd_error *group_by_function(struct search *search, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint64_t address = search->questions[i].address;
		const struct pd_symbols *symbols;
		PD_TRY(pd_probe_tables_symbols_around(search->tables, address, &symbols));
		const struct pd_symbol *symbol = pd_symbol_at(symbols, address);
		if (!symbol || pd_symbol_extent(symbol) > PD_MAX_MAPPED_FUNCTION ||
		    pd_symbol_extent(symbol) > UINT64_MAX - symbol->address)
			continue;
		struct group *last = search->groups.count ? pd_vec_last(&search->groups) : NULL;
		const bool needs_block = search->questions[i].needs_block;
		if (last && last->symbol == symbol->entry && last->needs_block == needs_block &&
		    last->questions.end == i)
			last->questions.end++;
		else if (!pd_vec_push(&search->groups, (struct group){ symbol->address,
								       pd_symbol_extent(symbol),
								       symbol->entry,
								       needs_block,
								       { i, i + 1 } }))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_nearest_find(struct pd_nearest_cache *cache, struct pd_probe_tables *tables,
				 const struct pd_filter *filter, uint32_t jobs,
				 struct pd_nearest_list *questions)
{
	if (!pd_vec_sort_by_key(questions))
		return pd_no_memory();
	PD_SCOPED(search) search = { cache, tables, filter, questions->items, { 0 } };
	PD_TRY(group_by_function(&search, questions->count));
	if (search.groups.count > MAX_INDEXED_FUNCTIONS)
		PD_TRY(pd_probe_tables_load_all(tables));
	return pd_parallel_for(pd_probe_tables_has_all(tables) ? jobs : 1,
			       (search.groups.count + FUNCTIONS_PER_TASK - 1) / FUNCTIONS_PER_TASK,
			       answer_groups, &search);
}
