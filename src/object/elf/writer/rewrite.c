#include "object/elf/writer/rewrite.h"

#include <assert.h>

#include "object/elf/contents.h"
#include "object/elf/writer/integrity.h"

/* How many bytes are written between two reports of progress. */
#define EMIT_STEP ((uint64_t)32 << 20)

struct pd_error *pd_rewrite_init(struct pd_elf *elf, struct pd_rewrite *ret)
{
	*ret = (struct pd_rewrite){ .elf = elf };
	if (!elf->names_index || !pd_elf_stored(elf, &elf->sections.items[elf->names_index]).size)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the file has no section table with names; edit it before the table is stripped",
			elf->path);
	if (elf->header.e_shentsize != gelf_fsize(elf->handle, ELF_T_SHDR, 1, EV_CURRENT))
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: section headers have the wrong size; the file is damaged", elf->path);
	if (!pd_vec_reserve(&ret->sections, elf->sections.count))
		return pd_no_memory();
	for (uint32_t i = 0; i < elf->sections.count; i++) {
		struct pd_new_section *section = &ret->sections.items[ret->sections.count++];
		*section = (struct pd_new_section){ .index = i };
		/* pd_elf_open has read every header, so this cannot fail. */
		gelf_getshdr(elf_getscn(elf->handle, i), &section->header);
	}
	return NULL;
}

void pd_rewrite_deinit(struct pd_rewrite *rewrite)
{
	pd_vec_free(&rewrite->sections);
	pd_vec_free(&rewrite->extents);
	pd_arena_deinit(&rewrite->arena);
}

/* Finds `name` in the table of section names or appends it there, and gives its offset. */
static struct pd_error *add_name(struct pd_rewrite *rewrite, const char *name, uint32_t *ret)
{
	const struct pd_elf *elf = rewrite->elf;
	const struct pd_new_section *table = &rewrite->sections.items[elf->names_index];
	const struct pd_section stored = pd_elf_stored(elf, &elf->sections.items[elf->names_index]);
	const struct pd_bytes names = table->edit == PD_REPLACED
					      ? table->contents.items[0]
					      : (struct pd_bytes){ stored.data, stored.size };
	const size_t size = strlen(name) + 1;
	const uint8_t *found = memmem(names.data, names.size, name, size);
	const size_t offset = found ? (size_t)(found - names.data) : names.size;
	*ret = (uint32_t)offset;
	if (offset > UINT32_MAX || (!found && (table->header.sh_flags & SHF_ALLOC)))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: cannot add %s, because the table of section names is loaded or full; add it at link time",
			elf->path, name);
	if (found)
		return NULL;
	uint8_t *longer = pd_rewrite_replace(rewrite, elf->names_index, names.size + size);
	if (!longer)
		return pd_no_memory();
	memcpy(mempcpy(longer, names.data, names.size), name, size);
	return NULL;
}

static struct pd_error *add_section(struct pd_rewrite *rewrite, const char *name,
				    struct pd_parts contents)
{
	struct pd_new_section section = {
		.header = { .sh_type = SHT_PROGBITS, .sh_addralign = 1 },
		.index = (uint32_t)rewrite->sections.count,
	};
	PD_TRY(add_name(rewrite, name, &section.header.sh_name));
	if (!pd_vec_push(&rewrite->sections, section))
		return pd_no_memory();
	pd_rewrite_replace_with(rewrite, section.index, contents);
	return NULL;
}

static struct pd_error *check_editable(const struct pd_elf *elf,
				       const struct pd_elf_section *section)
{
	if (section->flags & SHF_ALLOC)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %s is loaded at run time, so changing it could break the program; link it as an unallocated section",
			elf->path, section->name);
	/* MIPS gives these sections a type of its own. */
	if (section->index == elf->names_index ||
	    (section->type != SHT_PROGBITS && section->type != SHT_NOBITS &&
	     section->type < SHT_LOPROC))
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s: %s is not a section of plain data; the file is damaged",
				       elf->path, section->name);
	return NULL;
}

static bool already_holds(struct pd_elf *elf, const struct pd_elf_section *section,
			  struct pd_parts contents)
{
	struct pd_section old;
	PD_AUTO(pd_error) *error = pd_elf_contents(elf, section, &old);
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(elf->reporter);
	size_t size = 0;
	for (size_t i = 0; i < contents.count; i++)
		size += contents.items[i].size;
	if (error || size != old.size)
		return false;
	for (size_t i = 0, offset = 0; i < contents.count; offset += contents.items[i++].size) {
		const struct pd_bytes part = contents.items[i];
		if (!pd_bytes_equal(part, (struct pd_bytes){ old.data + offset, part.size }))
			return false;
		pd_section_evict(&old, offset, part.size);
	}
	return true;
}

struct pd_error *pd_rewrite_set(struct pd_rewrite *rewrite, const char *name,
				struct pd_parts contents)
{
	struct pd_elf *elf = rewrite->elf;
	if (!pd_elf_find(elf, name, NULL))
		return add_section(rewrite, name, contents);
	pd_elf_each(section, elf, name) {
		if (!already_holds(elf, section, contents)) {
			PD_TRY(check_editable(elf, section));
			if (section->relocations)
				return pd_error_create(
					PD_ERROR_REFUSED,
					"%s: %s has relocations, which an edit would break; edit the linked program",
					elf->path, name);
			pd_rewrite_replace_with(rewrite, section->index, contents);
		}
		contents.count = 0; /* later sections of this name are emptied */
	}
	return NULL;
}

struct pd_error *pd_rewrite_set_copy(struct pd_rewrite *rewrite, const char *name,
				     struct pd_bytes contents)
{
	struct pd_parts parts;
	uint8_t *copy = pd_rewrite_allocate(rewrite, contents.size, &parts);
	if (!copy)
		return pd_no_memory();
	if (contents.size)
		memcpy(copy, contents.data, contents.size);
	return pd_rewrite_set(rewrite, name, parts);
}

struct pd_error *pd_rewrite_remove(struct pd_rewrite *rewrite, const char *name)
{
	pd_elf_each(section, rewrite->elf, name) {
		PD_TRY(check_editable(rewrite->elf, section));
		rewrite->sections.items[section->index].edit = PD_REMOVED;
		rewrite->changes = rewrite->removes = true;
	}
	return NULL;
}

/*
 * Copies a header to `ret` in the file's byte order. `source` must be the 32-bit or 64-bit struct
 * that the file's class calls for, and is overwritten.
 */
static void to_file_order(const struct pd_elf *elf, Elf_Type type, void *source, uint8_t *ret)
{
	Elf_Data data = {
		.d_buf = source,
		.d_type = type,
		.d_version = EV_CURRENT,
		.d_size = gelf_fsize(elf->handle, type, 1, EV_CURRENT),
	};
	gelf_xlatetof(elf->handle, &data, &data, elf->header.e_ident[EI_DATA]);
	memcpy(ret, source, data.d_size);
}

static void encode_section(const struct pd_elf *elf, GElf_Shdr wide, uint8_t *ret)
{
	Elf32_Shdr narrow = {
		wide.sh_name,
		wide.sh_type,
		(Elf32_Word)wide.sh_flags,
		(Elf32_Addr)wide.sh_addr,
		(Elf32_Off)wide.sh_offset,
		(Elf32_Word)wide.sh_size,
		wide.sh_link,
		wide.sh_info,
		(Elf32_Word)wide.sh_addralign,
		(Elf32_Word)wide.sh_entsize,
	};
	to_file_order(elf, ELF_T_SHDR, elf->is_32 ? (void *)&narrow : &wide, ret);
}

/*
 * Encodes the ELF header. A section count or name table index too large for it goes into the header
 * of section 0, as the ELF specification says, so this comes before the table is encoded.
 */
static void encode_header(struct pd_rewrite *rewrite, uint64_t table_offset, size_t count,
			  uint8_t *ret)
{
	const struct pd_elf *elf = rewrite->elf;
	const uint32_t names = rewrite->sections.items[elf->names_index].index;
	GElf_Shdr *first = &rewrite->sections.items[0].header;
	first->sh_size = count < SHN_LORESERVE ? 0 : count;
	first->sh_link = names < SHN_LORESERVE ? 0 : names;

	GElf_Ehdr wide = elf->header;
	wide.e_shoff = table_offset;
	wide.e_shnum = (GElf_Half)(first->sh_size ? 0 : count);
	wide.e_shstrndx = (GElf_Half)(first->sh_link ? SHN_XINDEX : names);
	if (!elf->is_32) {
		to_file_order(elf, ELF_T_EHDR, &wide, ret);
		return;
	}
	Elf32_Ehdr narrow;
	/* As bytes, because libelf returns a pointer into the image, which may be unaligned. */
	memcpy(&narrow, (const uint8_t *)elf32_getehdr(elf->handle), sizeof(narrow));
	narrow.e_shoff = (Elf32_Off)wide.e_shoff;
	narrow.e_shnum = wide.e_shnum;
	narrow.e_shstrndx = wide.e_shstrndx;
	to_file_order(elf, ELF_T_EHDR, &narrow, ret);
}

static struct pd_error *lay_out_changes(struct pd_rewrite *rewrite)
{
	const struct pd_elf *elf = rewrite->elf;
	if (rewrite->removes)
		PD_TRY(pd_rewrite_renumber(rewrite));
	size_t count = 0;
	pd_vec_each(section, &rewrite->sections)
		count += section->index != PD_NONE;
	const size_t header_size = gelf_fsize(elf->handle, ELF_T_EHDR, 1, EV_CURRENT);
	const size_t entry_size = elf->header.e_shentsize;
	uint8_t *header = pd_arena_alloc(&rewrite->arena, header_size);
	uint8_t *table = pd_arena_alloc(&rewrite->arena, count * entry_size);
	if (!header || !table)
		return pd_no_memory();

	uint64_t table_offset = 0;
	PD_TRY(pd_rewrite_place(rewrite, (struct pd_bytes){ header, header_size },
				(struct pd_bytes){ table, count * entry_size }, &table_offset));
	if (elf->is_32 && rewrite->size > UINT32_MAX)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the result would pass 4 GiB, the limit of a 32-bit file; strip its debug sections first",
			elf->path);
	encode_header(rewrite, table_offset, count, header);
	pd_vec_each(section, &rewrite->sections) {
		if (section->index != PD_NONE)
			encode_section(elf,
				       section->edit == PD_REMOVED ? (GElf_Shdr){ 0 }
								   : section->header,
				       table + section->index * entry_size);
	}
	return NULL;
}

struct pd_error *pd_rewrite_lay_out(struct pd_rewrite *rewrite, bool is_forced,
				    const struct pd_reporter *reporter)
{
	const struct pd_elf *elf = rewrite->elf;
	assert(!rewrite->extents.count);
	if (!rewrite->changes) {
		rewrite->size = elf->image.size;
		const struct pd_extent whole = { .source = PD_FROM_INPUT, .size = rewrite->size };
		return pd_vec_push(&rewrite->extents, whole) ? NULL : pd_no_memory();
	}
	PD_TRY(lay_out_changes(rewrite));
	return pd_check_integrity(rewrite, is_forced, reporter);
}

void pd_rewrite_emit(const struct pd_rewrite *rewrite, int fd, struct pd_atomic_file *file,
		     const struct pd_reporter *reporter)
{
	uint64_t written = 0;
	pd_vec_each(extent, &rewrite->extents) {
		for (uint64_t done = 0; done < extent->size && !file->sink.error;) {
			const uint64_t size = PD_MIN(extent->size - done, EMIT_STEP);
			if (extent->source == PD_FROM_INPUT && fd < 0)
				pd_put_data(&file->sink,
					    rewrite->elf->image.data + extent->offset + done, size);
			else if (extent->source == PD_FROM_INPUT)
				pd_atomic_file_copy(file, fd, extent->offset + done, size);
			else if (extent->source == PD_FROM_MEMORY)
				pd_put_data(&file->sink, extent->data + done, size);
			else
				pd_atomic_file_zero(file, size);
			done += size;
			written += size;
			pd_progress(reporter, "writing", written, rewrite->size);
		}
	}
}
