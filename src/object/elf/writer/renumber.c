/*
 * Removing a section changes the index of every later one, and indices are stored in many places:
 * sh_link, sh_info, the members of groups, and each symbol. This file computes the new indices and
 * updates those places. With section 5 removed, a symbol in section 7 is now in section 6.
 *
 * Symbols keep their own indices, so that relocations stay valid: a local symbol of a removed
 * section is blanked, not removed. .dynsym is loaded and cannot change, so a removed section that
 * comes before one that it refers to stays in the table as a null entry. Any other reference to a
 * removed section is refused.
 */

#include "object/elf/writer/state.h"

#define WORD sizeof(Elf32_Word)
#define SYMBOL_FIELD(elf, field) \
	((elf)->is_32 ? offsetof(Elf32_Sym, field) : offsetof(Elf64_Sym, field))

struct symbols {
	const struct pd_elf_section *table, *extension; /* the second is SHT_SYMTAB_SHNDX or NULL */
	struct pd_section entries, indices;
	size_t count, entry_size;
};

static uint32_t word_at(const struct pd_section *section, size_t index)
{
	struct pd_cursor cur = pd_cursor_at(section, index * WORD);
	return pd_cursor_u32(&cur);
}

static void store(const struct pd_elf *elf, uint8_t *place, size_t size, uint32_t value)
{
	for (size_t i = 0; i < size; i++)
		place[elf->big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static bool is_removed(const struct pd_rewrite *rewrite, uint32_t index)
{
	return index < rewrite->elf->sections.count &&
	       rewrite->sections.items[index].edit == PD_REMOVED;
}

static uint32_t new_index(const struct pd_rewrite *rewrite, uint32_t index)
{
	return index < rewrite->elf->sections.count ? rewrite->sections.items[index].index : index;
}

static bool info_is_section(const struct pd_elf_section *section)
{
	return pd_elf_is_relocations(section) || (section->flags & SHF_INFO_LINK);
}

static struct pd_error *still_needed(const struct pd_elf *elf, const struct pd_elf_section *user)
{
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: %s refers to a section that would be removed; remove the probes after linking, or build without them",
		elf->path, user->name);
}

/* How many members of a section group are not removed. A group's first word holds its flags. */
static size_t count_members_left(const struct pd_rewrite *rewrite, const struct pd_section *group)
{
	size_t count = 0;
	for (size_t i = 1; i < group->size / WORD; i++)
		count += !is_removed(rewrite, word_at(group, i));
	return count;
}

static bool is_editable(const struct pd_elf *elf, const struct pd_elf_section *section)
{
	return section->index && section->index != elf->names_index &&
	       !(section->flags & SHF_ALLOC);
}

/* Also removes the relocations of removed sections, and then the groups that are left empty. */
static void remove_dependents(struct pd_rewrite *rewrite)
{
	const struct pd_elf *elf = rewrite->elf;
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_relocations(section) && is_editable(elf, section) &&
		    is_removed(rewrite, section->info))
			rewrite->sections.items[section->index].edit = PD_REMOVED;
	}
	pd_vec_each(section, &elf->sections) {
		const struct pd_section group = pd_elf_stored(elf, section);
		if (section->type == SHT_GROUP && is_editable(elf, section) && group.size > WORD &&
		    !count_members_left(rewrite, &group))
			rewrite->sections.items[section->index].edit = PD_REMOVED;
	}
}

/* Finds the symbol table of type SHT_SYMTAB or SHT_DYNSYM. If there is none, ret->count is 0. */
static struct pd_error *find_symbols(const struct pd_elf *elf, uint32_t type, struct symbols *ret)
{
	*ret = (struct symbols){ .entry_size = elf->is_32 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym) };
	pd_vec_each(section, &elf->sections) {
		if (section->type != type || !section->index)
			continue;
		if (ret->table || (section->flags & SHF_COMPRESSED) ||
		    section->index == elf->names_index)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: %s is compressed or is a second symbol table, so sections cannot be renumbered; use objcopy --remove-section",
				elf->path, section->name);
		ret->table = section;
		ret->entries = pd_elf_stored(elf, section);
		ret->count = ret->entries.size / ret->entry_size;
	}
	pd_vec_each(section, &elf->sections) {
		if (ret->table && section->type == SHT_SYMTAB_SHNDX &&
		    section->link == ret->table->index && section->index != elf->names_index) {
			ret->extension = section;
			ret->indices = pd_elf_stored(elf, section);
		}
	}
	return NULL;
}

/* The old index of a symbol's section, or 0 if it is in none. */
static uint32_t section_of_symbol(const struct pd_elf *elf, const struct symbols *symbols,
				  size_t symbol)
{
	if (symbol >= symbols->count)
		return 0;
	struct pd_cursor cur = pd_cursor_at(&symbols->entries, symbol * symbols->entry_size +
								       SYMBOL_FIELD(elf, st_shndx));
	const uint32_t index = pd_cursor_u16(&cur);
	if (index == SHN_XINDEX)
		return word_at(&symbols->indices, symbol);
	return index < SHN_LORESERVE ? index : 0;
}

/*
 * A loaded symbol table cannot be updated. This refuses to remove a section that it refers to, and
 * raises *last_fixed to the last such section: up to there, no index may change.
 */
static struct pd_error *check_loaded_symbols(const struct pd_rewrite *rewrite,
					     const struct symbols *symbols, uint32_t *last_fixed)
{
	for (size_t i = 0; i < symbols->count; i++) {
		const uint32_t section = section_of_symbol(rewrite->elf, symbols, i);
		if (is_removed(rewrite, section))
			return still_needed(rewrite->elf, symbols->table);
		if (section < rewrite->elf->sections.count)
			*last_fixed = PD_MAX(*last_fixed, section);
	}
	return NULL;
}

/* Whether a group's signature, or a relocation, is a symbol of a removed section. */
static bool uses_removed_symbol(const struct pd_rewrite *rewrite, const struct symbols *symbols,
				const struct pd_elf_section *section)
{
	const struct pd_elf *elf = rewrite->elf;
	if (section->type == SHT_GROUP)
		return is_removed(rewrite, section_of_symbol(elf, symbols, section->info));
	if (!elf->is_object || (section->type != SHT_REL && section->type != SHT_RELA))
		return false;
	const struct pd_section entries = pd_elf_stored(elf, section);
	/* 64-bit MIPS puts the symbol first in r_info, in either byte order. */
	const bool symbol_is_low = elf->header.e_machine == EM_MIPS && !elf->big_endian;
	for (struct pd_cursor cur = pd_cursor_at(&entries, 0); pd_cursor_left(&cur);) {
		pd_cursor_address(&cur);
		const uint64_t info = pd_cursor_address(&cur);
		if (section->type == SHT_RELA)
			pd_cursor_address(&cur);
		const uint32_t symbol = (uint32_t)(info >> (elf->is_32	    ? 8
							    : symbol_is_low ? 0
									    : 32));
		if (is_removed(rewrite, section_of_symbol(elf, symbols, symbol)))
			return true;
	}
	return false;
}

static struct pd_error *update_group(struct pd_rewrite *rewrite,
				     const struct pd_elf_section *section)
{
	const struct pd_elf *elf = rewrite->elf;
	const struct pd_section old = pd_elf_stored(elf, section);
	if (old.size < WORD)
		return NULL;
	if (!is_editable(elf, section))
		return still_needed(elf, section);
	uint8_t *next = pd_rewrite_replace(rewrite, section->index,
					   (1 + count_members_left(rewrite, &old)) * WORD);
	if (!next)
		return pd_no_memory();
	store(elf, next, WORD, word_at(&old, 0));
	for (size_t i = 1; i < old.size / WORD; i++) {
		if (!is_removed(rewrite, word_at(&old, i)))
			store(elf, next += WORD, WORD, new_index(rewrite, word_at(&old, i)));
	}
	return NULL;
}

static struct pd_error *update_section(struct pd_rewrite *rewrite, const struct symbols *symbols,
				       const struct pd_elf_section *section)
{
	if (is_removed(rewrite, section->link) ||
	    (info_is_section(section) && is_removed(rewrite, section->info)) ||
	    (symbols->table && section->link == symbols->table->index &&
	     uses_removed_symbol(rewrite, symbols, section)))
		return still_needed(rewrite->elf, section);
	GElf_Shdr *header = &rewrite->sections.items[section->index].header;
	header->sh_link = new_index(rewrite, section->link);
	if (info_is_section(section))
		header->sh_info = new_index(rewrite, section->info);
	return section->type == SHT_GROUP ? update_group(rewrite, section) : NULL;
}

static uint8_t *editable_copy(struct pd_rewrite *rewrite, const struct pd_elf_section *section)
{
	const struct pd_section old = pd_elf_stored(rewrite->elf, section);
	uint8_t *copy = pd_rewrite_replace(rewrite, section->index, old.size);
	return copy ? memcpy(copy, old.data, old.size) : NULL;
}

static struct pd_error *update_symbols(struct pd_rewrite *rewrite, const struct symbols *symbols)
{
	const struct pd_elf *elf = rewrite->elf;
	uint8_t *entries = editable_copy(rewrite, symbols->table);
	uint8_t *indices = symbols->extension ? editable_copy(rewrite, symbols->extension) : NULL;
	if (!entries || (symbols->extension && !indices))
		return pd_no_memory();
	for (size_t i = 0; i < symbols->count; i++) {
		uint8_t *entry = entries + i * symbols->entry_size;
		const uint32_t section = section_of_symbol(elf, symbols, i);
		const bool loses_section = is_removed(rewrite, section);
		if (!section)
			continue;
		if (loses_section && GELF_ST_BIND(entry[SYMBOL_FIELD(elf, st_info)]) != STB_LOCAL)
			return still_needed(elf, symbols->table);
		if (loses_section)
			memset(entry, 0, symbols->entry_size);
		const uint32_t index = loses_section ? SHN_ABS : new_index(rewrite, section);
		const bool is_extended = !loses_section && index >= SHN_LORESERVE;
		store(elf, entry + SYMBOL_FIELD(elf, st_shndx), sizeof(Elf32_Half),
		      is_extended ? SHN_XINDEX : index);
		if (indices && i < symbols->indices.size / WORD)
			store(elf, indices + i * WORD, WORD, is_extended ? index : 0);
	}
	return NULL;
}

struct pd_error *pd_rewrite_renumber(struct pd_rewrite *rewrite)
{
	const struct pd_elf *elf = rewrite->elf;
	struct symbols symbols, dynamic;
	PD_TRY(find_symbols(elf, SHT_SYMTAB, &symbols));
	PD_TRY(find_symbols(elf, SHT_DYNSYM, &dynamic));
	remove_dependents(rewrite);

	const bool is_loaded = (symbols.table && (symbols.table->flags & SHF_ALLOC)) ||
			       (symbols.extension && (symbols.extension->flags & SHF_ALLOC));
	uint32_t last_fixed = 0;
	PD_TRY(check_loaded_symbols(rewrite, &dynamic, &last_fixed));
	if (is_loaded)
		PD_TRY(check_loaded_symbols(rewrite, &symbols, &last_fixed));
	uint32_t next = 0;
	for (uint32_t i = 0; i < rewrite->sections.count; i++)
		rewrite->sections.items[i].index =
			is_removed(rewrite, i) && i > last_fixed ? PD_NONE : next++;

	pd_vec_each(section, &elf->sections) {
		if (section->index && !is_removed(rewrite, section->index))
			PD_TRY(update_section(rewrite, &symbols, section));
	}
	return symbols.table && !is_loaded ? update_symbols(rewrite, &symbols) : NULL;
}
