#include "pgo/bolt/names.h"

#include "object/names/guid.h"
#include "pgo/bolt/profile.h"

/* A local symbol is listed twice: by its name alone, and by its name and source file. */
struct pd_bolt_local {
	uint64_t key;
	uint64_t address;
	uint32_t entry;
};

/* Names can overlap in their table, so hashing the whole of each could take quadratic time. */
#define HASHED_BYTES 8192

static uint64_t hash_of(struct pd_bytes name)
{
	return pd_guid(pd_bytes_head(name, HASHED_BYTES));
}

static uint64_t key_in_file(uint64_t name, uint64_t file)
{
	return pd_hash_mix(name) ^ file;
}

/* BOLT numbers the symbols that have an address in memory. That of a TLS variable is an offset. */
static bool is_numbered(const struct pd_elf_symbol *symbol)
{
	return symbol->binding == STB_LOCAL && symbol->address && symbol->type != STT_TLS &&
	       symbol->type != STT_SECTION &&
	       (!symbol->section || symbol->section->flags & SHF_ALLOC);
}

static int compare_locals(const void *left, const void *right)
{
	const struct pd_bolt_local *a = left, *b = right;
	return a->key != b->key		  ? PD_COMPARE(a->key, b->key)
	       : a->address != b->address ? PD_COMPARE(a->address, b->address)
					  : PD_COMPARE(a->entry, b->entry);
}

/* A local symbol's source file is the last STT_FILE symbol before it. */
static bool list_locals(const struct pd_elf_symtab *table, struct pd_bolt_names *names)
{
	uint64_t file = 0;
	struct pd_elf_symbol symbol;
	for (uint32_t i = 0; i < PD_NONE && pd_elf_symbol(table, i, &symbol); i++) {
		if (symbol.type != STT_FILE && !is_numbered(&symbol))
			continue;
		const uint64_t name = hash_of((struct pd_bytes){
			(const uint8_t *)symbol.name, strnlen(symbol.name, HASHED_BYTES) });
		if (symbol.type == STT_FILE)
			file = name;
		else if (!pd_vec_push(&names->locals,
				      (struct pd_bolt_local){ name, symbol.address, i }) ||
			 !pd_vec_push(&names->locals,
				      (struct pd_bolt_local){ key_in_file(name, file),
							      symbol.address, i }))
			return false;
	}
	pd_vec_sort(&names->locals, compare_locals);
	return true;
}

struct pd_error *pd_bolt_names_load(const struct pd_symbols *symbols, struct pd_bolt_names *ret)
{
	ret->symbols = symbols;
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(symbols->elf, &table));
	return list_locals(&table, ret) ? NULL : pd_no_memory();
}

void pd_bolt_names_deinit(struct pd_bolt_names *names)
{
	pd_vec_free(&names->locals);
}

static const struct pd_symbol *find_global(const struct pd_symbols *symbols, uint64_t guid)
{
	pd_symbols_each(symbol, symbols, guid) {
		if (symbol->binding != STB_LOCAL)
			return symbol;
	}
	return NULL;
}

const struct pd_symbol *pd_bolt_names_find(const struct pd_bolt_names *names, struct pd_bytes name)
{
	const struct pd_bytes plain = pd_bolt_symbol_name(name);
	struct pd_bytes head, digits;
	pd_bytes_cut(name, "(*", &name, &digits);
	if (!pd_bytes_cut_last(name, '/', &head, &digits))
		return find_global(names->symbols, pd_guid(plain));
	const struct pd_bytes file = pd_bytes_skip(head, plain.size + 1);
	const uint64_t key =
		file.size ? key_in_file(hash_of(plain), hash_of(file)) : hash_of(plain);
	const size_t first = pd_vec_count_below(&names->locals, key);
	uint64_t number;
	if (!pd_parse_decimal(digits, &number) ||
	    number - 1 >= pd_vec_count_up_to(&names->locals, key) - first)
		return NULL;
	const uint32_t entry = names->locals.items[first + number - 1].entry;
	return pd_symbol_number(names->symbols, pd_symbol_of_entry(names->symbols, entry));
}
