#include "object/elf/segments.h"

#include "base/bounds.h"

#define SMALLEST_PAGE ((uint64_t)4096)

bool pd_elf_next_load(const struct pd_elf *elf, uint32_t *index, GElf_Phdr *ret)
{
	while (*index < PD_MAX_SEGMENTS && gelf_getphdr(elf->handle, (int)(*index)++, ret)) {
		if (ret->p_type == PT_LOAD)
			return true;
	}
	return false;
}

/* The first page of the first loaded segment that has all of `flags`, or 0. */
static uint64_t first_page(const struct pd_elf *elf, uint32_t flags)
{
	GElf_Phdr segment;
	for (uint32_t index = 0; pd_elf_next_load(elf, &index, &segment);) {
		if ((segment.p_flags & flags) == flags)
			return segment.p_vaddr & -SMALLEST_PAGE;
	}
	return 0;
}

uint64_t pd_elf_image_base(const struct pd_elf *elf)
{
	return first_page(elf, 0);
}

uint64_t pd_elf_code_base(const struct pd_elf *elf)
{
	return first_page(elf, PF_X);
}

bool pd_elf_is_kernel(const struct pd_elf *elf)
{
	return pd_elf_code_base(elf) >> (elf->is_32 ? 31 : 63);
}

/* Whether some segment loads the section's file offset at the section's address. */
static bool is_loaded(const struct pd_elf *elf, const struct pd_elf_section *section)
{
	GElf_Phdr segment;
	for (uint32_t index = 0; pd_elf_next_load(elf, &index, &segment);) {
		if (section->address - segment.p_vaddr < segment.p_filesz &&
		    section->address - segment.p_vaddr == section->offset - segment.p_offset)
			return true;
	}
	return false;
}

/* .dynsym if DT_SYMTAB gives it another address than its header does, and otherwise NULL. */
static const struct pd_elf_section *moved_dynamic_symbols(const struct pd_elf *elf)
{
	const struct pd_elf_section *table = pd_elf_find(elf, ".dynamic", NULL);
	const struct pd_elf_section *symbols = pd_elf_find(elf, ".dynsym", NULL);
	if (!table || !symbols)
		return NULL;
	const struct pd_section stored = pd_elf_stored(elf, table);
	for (struct pd_cursor cur = pd_cursor_at(&stored, 0);;) {
		const uint64_t tag = pd_cursor_address(&cur);
		const uint64_t value = pd_cursor_address(&cur);
		if (tag == DT_NULL || cur.why)
			return NULL;
		if (tag == DT_SYMTAB)
			return value == symbols->address ? NULL : symbols;
	}
}

const struct pd_elf_section *pd_elf_misloaded_section(const struct pd_elf *elf)
{
	size_t segments;
	if (elf->is_object || elf_getphdrnum(elf->handle, &segments) || !segments ||
	    segments > PD_MAX_SEGMENTS)
		return NULL;
	/* A debug file is never loaded, and may keep some of the code. */
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section) && section->type == SHT_NOBITS)
			return NULL;
	}
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section) && (section->flags & SHF_ALLOC) &&
		    pd_elf_stored(elf, section).size && !is_loaded(elf, section))
			return section;
	}
	return moved_dynamic_symbols(elf);
}
