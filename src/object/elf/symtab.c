#include "object/elf/symtab.h"

#include <errno.h>
#include <limits.h>

static const struct pd_elf_section *find_type(const struct pd_elf *elf, uint32_t type)
{
	pd_vec_each(section, &elf->sections) {
		if (section->type == type && section->index && section->size)
			return section;
	}
	return NULL;
}

static Elf_Data *data_of(const struct pd_elf *elf, const struct pd_elf_section *section)
{
	if (section->flags & SHF_COMPRESSED)
		return NULL;
	/*
	 * When libelf cannot allocate a copy in the host's byte order, it returns data without
	 * bytes.
	 */
	errno = 0;
	Elf_Data *data = elf_getdata(elf_getscn(elf->handle, section->index), NULL);
	return data && (data->d_buf || errno != ENOMEM) ? data : NULL;
}

struct pd_error *pd_elf_symtab(const struct pd_elf *elf, struct pd_elf_symtab *ret)
{
	const struct pd_elf_section *section = find_type(elf, SHT_SYMTAB);
	return pd_elf_symtab_in(elf, section ? section : find_type(elf, SHT_DYNSYM), ret);
}

struct pd_error *pd_elf_symtab_in(const struct pd_elf *elf, const struct pd_elf_section *section,
				  struct pd_elf_symtab *ret)
{
	*ret = (struct pd_elf_symtab){ .elf = elf, .section = section };
	if (!section)
		return NULL;

	const struct pd_section stored = pd_elf_stored(elf, section);
	const size_t count = stored.size / (elf->is_32 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
	ret->entries = data_of(elf, section);
	if (!ret->entries && errno == ENOMEM)
		return pd_no_memory();
	if (!ret->entries || count > INT_MAX)
		return pd_section_error(&stored, 0, "the symbol table is damaged or compressed");
	if (section->link >= elf->sections.count ||
	    elf->sections.items[section->link].type != SHT_STRTAB ||
	    (elf->sections.items[section->link].flags & SHF_COMPRESSED))
		return pd_section_error(&stored, 0,
					"the symbol table has no readable string table");
	ret->names = pd_elf_strings(pd_elf_stored(elf, &elf->sections.items[section->link]));
	ret->count = count;

	const struct pd_elf_section *extended = find_type(elf, SHT_SYMTAB_SHNDX);
	if (!extended || extended->link != section->index)
		return NULL;
	ret->extended_indices = data_of(elf, extended);
	return !ret->extended_indices && errno == ENOMEM ? pd_no_memory() : NULL;
}

bool pd_elf_symbol(const struct pd_elf_symtab *table, size_t index, struct pd_elf_symbol *ret)
{
	GElf_Sym entry;
	Elf32_Word extended = 0;
	if (index >= table->count || !gelf_getsymshndx(table->entries, table->extended_indices,
						       (int)index, &entry, &extended))
		return false;
	const struct pd_elf *elf = table->elf;
	const size_t section = entry.st_shndx == SHN_XINDEX	? extended
			       : entry.st_shndx < SHN_LORESERVE ? entry.st_shndx
								: 0;
	*ret = (struct pd_elf_symbol){
		.name = entry.st_name < table->names.size
				? (const char *)table->names.data + entry.st_name
				: "",
		.address = entry.st_value,
		.size = entry.st_size,
		.section = section && section < elf->sections.count ? &elf->sections.items[section]
								    : NULL,
		.type = GELF_ST_TYPE(entry.st_info),
		.binding = GELF_ST_BIND(entry.st_info),
		.visibility = GELF_ST_VISIBILITY(entry.st_other),
	};
	if (elf->is_object && ret->section)
		ret->address += ret->section->address;
	/* Bit 0 marks Thumb code. */
	if (elf->header.e_machine == EM_ARM && ret->type == STT_FUNC)
		ret->address &= ~(uint64_t)1;
	return true;
}

bool pd_elf_defines(const struct pd_elf *elf, const char *name)
{
	struct pd_elf_symtab table;
	PD_AUTO(pd_error) *error = pd_elf_symtab(elf, &table);
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(elf->reporter);
	struct pd_elf_symbol symbol;
	for (size_t i = 0; !error && pd_elf_symbol(&table, i, &symbol); i++) {
		if (!strcmp(symbol.name, name))
			return true;
	}
	return false;
}

bool pd_elf_has_local_function(const struct pd_elf *elf)
{
	struct pd_elf_symtab table;
	PD_AUTO(pd_error) *error = pd_elf_symtab(elf, &table);
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(elf->reporter);
	struct pd_elf_symbol symbol;
	for (size_t i = 0;
	     !error && pd_elf_symbol(&table, i, &symbol) && symbol.binding == STB_LOCAL; i++) {
		if (symbol.type == STT_FUNC && symbol.visibility == STV_DEFAULT)
			return true;
	}
	return false;
}
