#include "object/elf/vtables.h"

#include "object/elf/symtab.h"

#define WORD sizeof(uint64_t)
/*
 * A vtable starts with the offset to the top of the object and a pointer to its type information.
 */
#define WORDS_BEFORE_SLOTS 2

/*
 * Numbers the functions of one vtable symbol. For a class with several bases the symbol holds
 * several tables, so the numbering starts again after each pointer to data, which is type
 * information.
 */
static bool add_slots(const struct pd_elf *elf, const struct pd_elf_symbol *vtable, uint32_t index,
		      const struct pd_references *references, uint64_t *words_left,
		      struct pd_vtables *vtables)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, vtable->address);
	if (!section)
		return true;
	const struct pd_section stored = pd_elf_stored(elf, section);
	const uint64_t words = PD_MIN(vtable->size / WORD, *words_left);
	*words_left -= words;
	for (uint64_t word = 0, first = WORDS_BEFORE_SLOTS; word < words; word++) {
		const uint64_t address = vtable->address + word * WORD;
		struct pd_cursor cur = pd_cursor_at(&stored, address - section->address);
		const uint64_t pointer =
			pd_loaded_pointer(references, address, pd_cursor_u64(&cur));
		const struct pd_elf_section *target =
			pointer ? pd_elf_section_at(elf, pointer) : NULL;
		if (target && !pd_elf_is_code(target))
			first = word + 1;
		if (!pd_elf_is_code(target) || word < first)
			continue;
		uint32_t *slot = pd_u64map_at(&vtables->slots, pointer);
		uint32_t *symbol = pd_u64map_at(&vtables->symbols, pointer);
		if (!slot || !symbol)
			return false;
		if (*slot == PD_NONE) {
			*slot = (uint32_t)(word - first + 1);
			*symbol = index;
		}
	}
	return true;
}

void pd_vtables_deinit(struct pd_vtables *vtables)
{
	pd_u64map_deinit(&vtables->slots);
	pd_u64map_deinit(&vtables->symbols);
}

struct pd_error *pd_vtables_read(const struct pd_elf *elf, const struct pd_references *references,
				 const struct pd_elf *symbols, struct pd_vtables *ret)
{
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(symbols, &table));
	/* Symbols can overlap, so their sizes alone do not bound the work. */
	uint64_t words_left = elf->is_32 ? 0 : elf->image.size / WORD;
	struct pd_elf_symbol symbol;
	for (size_t i = 0; pd_elf_symbol(&table, i, &symbol); i++) {
		if (symbol.section && symbol.type == STT_OBJECT &&
		    !strncmp(symbol.name, "_ZTV", 4) &&
		    !add_slots(elf, &symbol, (uint32_t)i, references, &words_left, ret))
			return pd_no_memory();
	}
	return NULL;
}
