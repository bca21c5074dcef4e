#include "object/elf/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "object/elf/identify.h"

/*
 * The space left between the addresses made up for an object's sections, so that the end of one is
 * never the start of another.
 */
#define OBJECT_SECTION_GAP 64
/*
 * Only this much of a section's name is hashed. Names can overlap in their table, so hashing the
 * whole of each could take quadratic time.
 */
#define HASHED_NAME_BYTES 32

static struct pd_error *libelf_error(const struct pd_elf *elf, const char *what)
{
	if (errno == ENOMEM)
		return pd_no_memory();
	return pd_error_create(PD_ERROR_MALFORMED, "%s: cannot read %s: %s; the file is damaged",
			       elf->path, what, elf_errmsg(-1));
}

static struct pd_error *truncated(const struct pd_elf *elf, const char *what, uint64_t offset)
{
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s: the file is truncated: it has %zu bytes, too few for %s at offset 0x%" PRIx64
		"; copy or build it again",
		elf->path, elf->image.size, what, offset);
}

static struct pd_error *read_header(struct pd_elf *elf)
{
	elf->is_32 = elf->image.size > EI_CLASS && elf->image.data[EI_CLASS] == ELFCLASS32;
	if (!pd_elf_has_bytes(elf, 0, elf->is_32 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr)))
		return truncated(elf, "the ELF header", 0);
	elf_version(EV_CURRENT);
	/* libelf writes to the image only when asked to change it, and it never is. */
	elf->handle = elf_memory((char *)elf->image.data, elf->image.size);
	if (elf->handle && elf_kind(elf->handle) != ELF_K_ELF)
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: the ELF header has an unknown class, byte order or version; the file is damaged",
			elf->path);
	if (!elf->handle || !gelf_getehdr(elf->handle, &elf->header))
		return libelf_error(elf, "the ELF header or the section table (is it truncated?)");
	elf->big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;
	elf->is_object = elf->header.e_type == ET_REL;
	return NULL;
}

static struct pd_error *read_sections(struct pd_elf *elf)
{
	size_t count;
	if (elf_getshdrnum(elf->handle, &count))
		return libelf_error(elf, "the section table");
	/* libelf shows a file that is cut short as having no sections. */
	if (!count && elf->header.e_shoff)
		return truncated(elf, "the section table", elf->header.e_shoff);
	if (!elf->header.e_shoff)
		return NULL;
	if (!pd_vec_reserve(&elf->sections, count))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		GElf_Shdr header;
		if (!gelf_getshdr(elf_getscn(elf->handle, i), &header))
			return libelf_error(elf, "the section table");
		elf->sections.items[elf->sections.count++] = (struct pd_elf_section){
			.name = "",
			.address = header.sh_addr,
			.offset = header.sh_offset,
			.size = header.sh_size,
			.flags = header.sh_flags,
			.index = (uint32_t)i,
			.type = header.sh_type,
			.link = header.sh_link,
			.info = header.sh_info,
		};
	}
	return NULL;
}

static bool occupies_file(const struct pd_elf_section *section)
{
	return section->index && section->type != SHT_NOBITS && section->type != SHT_NULL;
}

static struct pd_error *read_names(struct pd_elf *elf)
{
	size_t index = 0;
	if (elf->sections.count && elf_getshdrstrndx(elf->handle, &index))
		return libelf_error(elf, "the section names");
	if (!index)
		return NULL;
	if (index >= elf->sections.count)
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: the section names are in section %zu, which does not exist; the file is damaged",
			elf->path, index);
	elf->names_index = (uint32_t)index;
	const struct pd_elf_section *table = &elf->sections.items[index];
	if (!pd_elf_has_bytes(elf, table->offset, table->size))
		return truncated(elf, "the section names", table->offset);

	const struct pd_bytes names = pd_elf_strings(pd_elf_stored(elf, table));
	pd_vec_each(section, &elf->sections) {
		GElf_Shdr header;
		if (!gelf_getshdr(elf_getscn(elf->handle, section->index), &header))
			return libelf_error(elf, "the section table");
		if (header.sh_name >= names.size)
			return pd_error_create(PD_ERROR_MALFORMED,
					       "%s: the name of section %" PRIu32
					       " lies outside the name table; the file is damaged",
					       elf->path, section->index);
		section->name = (const char *)names.data + header.sh_name;
	}
	return NULL;
}

/*
 * Checks that each section is in the file and sorts the allocated ones by address. In an object, it
 * also gives them those addresses and links each section to its relocations.
 */
static struct pd_error *index_sections(struct pd_elf *elf)
{
	uint64_t next_address = OBJECT_SECTION_GAP;
	pd_vec_each(section, &elf->sections) {
		if (occupies_file(section) && section->size &&
		    !pd_elf_has_bytes(elf, section->offset, section->size))
			return truncated(elf, *section->name ? section->name : "a section",
					 section->offset);
		if (elf->is_object && pd_elf_is_relocations(section) &&
		    section->info < elf->sections.count)
			elf->sections.items[section->info].relocations = section->index;
		if (!(section->flags & SHF_ALLOC) || !section->index)
			continue;
		if (elf->is_object) {
			section->address = next_address;
			next_address += (section->size + 2 * (uint64_t)OBJECT_SECTION_GAP) &
					-(uint64_t)OBJECT_SECTION_GAP;
		} else if (!section->size || (section->flags & SHF_TLS)) {
			continue; /* these share their addresses with other sections */
		}
		if (!pd_vec_push(&elf->by_address,
				 (struct pd_keyed){ section->address, section->index }))
			return pd_no_memory();
	}
	return pd_vec_sort_by_key(&elf->by_address) ? NULL : pd_no_memory();
}

static uint64_t hash_name(const char *name)
{
	uint64_t words[HASHED_NAME_BYTES / sizeof(uint64_t)] = { 0 }, hash = 0;
	memcpy(words, name, strnlen(name, sizeof(words)));
	for (size_t i = 0; i < PD_COUNT(words); i++)
		hash = pd_hash_mix(hash ^ words[i]);
	return hash;
}

/* Puts a section at the front of the chain of its name's hash. False when memory runs out. */
static bool index_name(struct pd_elf *elf, struct pd_elf_section *section)
{
	uint32_t *first = pd_u64map_at(&elf->by_name, hash_name(section->name));
	if (!first)
		return false;
	section->same_hash = *first == PD_NONE ? 0 : *first;
	*first = section->index;
	return true;
}

/*
 * libelf may allocate a copy of the program headers on first use. That is forced here, because
 * later a failure would look like a file without segments.
 */
static struct pd_error *read_program_headers(struct pd_elf *elf)
{
	GElf_Phdr first;
	errno = 0;
	return !gelf_getphdr(elf->handle, 0, &first) && errno == ENOMEM ? pd_no_memory() : NULL;
}

static struct pd_error *read_build_id(struct pd_elf *elf)
{
	const void *id;
	errno = 0;
	const ssize_t size = dwelf_elf_gnu_build_id(elf->handle, &id);
	if (size > 0)
		elf->build_id = (struct pd_bytes){ id, (size_t)size };
	return size <= 0 && errno == ENOMEM ? pd_no_memory() : NULL;
}

struct pd_error *pd_elf_open(const char *path, struct pd_bytes image, bool is_mapped,
			     struct pd_elf **ret)
{
	const char *other_kind = pd_identify_non_elf(image);
	if (other_kind)
		return pd_error_create(PD_ERROR_REFUSED, "%s: %s", path, other_kind);
	PD_AUTO(pd_elf) *elf = calloc(1, sizeof(*elf));
	if (!elf)
		return pd_no_memory();
	*elf = (struct pd_elf){ .path = strdup(path), .image = image, .is_mapped = is_mapped };
	if (!elf->path)
		return pd_no_memory();
	errno = 0;
	PD_TRY(read_header(elf));
	PD_TRY(read_sections(elf));
	PD_TRY(read_names(elf));
	PD_TRY(index_sections(elf));
	/* Backwards, so that each chain ends up in table order. */
	for (size_t i = elf->sections.count; i-- > 1;) {
		if (!index_name(elf, &elf->sections.items[i]))
			return pd_no_memory();
	}
	PD_TRY(read_program_headers(elf));
	PD_TRY(read_build_id(elf));
	*ret = PD_TAKE(elf);
	return NULL;
}

void pd_elf_destroy(struct pd_elf *elf)
{
	if (!elf)
		return;
	pd_vec_each(section, &elf->sections)
		free(section->owned);
	pd_vec_free(&elf->sections);
	pd_vec_free(&elf->by_address);
	pd_u64map_deinit(&elf->by_name);
	free(elf->relocation_symbols);
	elf_end(elf->handle);
	free(elf->path);
	free(elf);
}

static const struct pd_elf_section *find_exactly(const struct pd_elf *elf, const char *name,
						 const struct pd_elf_section *after)
{
	for (uint32_t i = after ? after->same_hash : pd_u64map_get(&elf->by_name, hash_name(name));
	     i && i != PD_NONE; i = elf->sections.items[i].same_hash) {
		if (!strcmp(elf->sections.items[i].name, name))
			return &elf->sections.items[i];
	}
	return NULL;
}

const struct pd_elf_section *pd_elf_find(const struct pd_elf *elf, const char *name,
					 const struct pd_elf_section *after)
{
	const struct pd_elf_section *found = find_exactly(elf, after ? after->name : name, after);
	if (found || after || !pd_bytes_starts(pd_bytes_of(name), ".debug_"))
		return found;
	char compressed[HASHED_NAME_BYTES];
	snprintf(compressed, sizeof(compressed), ".z%s", name + 1);
	return find_exactly(elf, compressed, NULL);
}

const struct pd_elf_section *pd_elf_section_at(const struct pd_elf *elf, uint64_t address)
{
	const size_t below = pd_vec_count_up_to(&elf->by_address, address);
	if (!below)
		return NULL;
	const struct pd_elf_section *section =
		&elf->sections.items[elf->by_address.items[below - 1].index];
	return address - section->address <= section->size ? section : NULL;
}

struct pd_section pd_elf_stored(const struct pd_elf *elf, const struct pd_elf_section *section)
{
	const size_t size = occupies_file(section) ? section->size : 0;
	return (struct pd_section){
		.path = elf->path,
		.name = section->name,
		.data = section->is_overlaid ? section->owned
					     : elf->image.data + (size ? section->offset : 0),
		.size = size,
		.big_endian = elf->big_endian,
		.is_32 = elf->is_32,
		.is_mapped = elf->is_mapped && !section->is_overlaid,
	};
}

bool pd_elf_is_debug_only(const struct pd_elf *elf)
{
	/* eu-strip leaves .text in a debug file if a section such as .pseudo_probe links to it. */
	static const char *const filled[] = { ".init", ".eh_frame", ".dynamic", ".rodata" };
	for (size_t i = 0; i < PD_COUNT(filled); i++) {
		const struct pd_elf_section *section = pd_elf_find(elf, filled[i], NULL);
		if (section && section->size && section->type == SHT_NOBITS)
			return true;
	}
	bool lacks_code = false;
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section) && section->type != SHT_NOBITS)
			return false;
		lacks_code |= pd_elf_is_code(section);
	}
	return lacks_code;
}

struct pd_error *pd_elf_overlay(struct pd_elf *elf, const char *name, const struct pd_bytes *parts,
				size_t count)
{
	const struct pd_elf_section added = { .name = name,
					      .index = (uint32_t)elf->sections.count };
	if (!pd_elf_find(elf, name, NULL) &&
	    !(pd_vec_push(&elf->sections, added) && index_name(elf, pd_vec_last(&elf->sections))))
		return pd_no_memory();
	pd_elf_each(found, elf, name)
		elf->sections.items[found->index].size = 0;
	struct pd_elf_section *section = &elf->sections.items[pd_elf_find(elf, name, NULL)->index];
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	section->owned = pd_alloc_array(size, 1);
	if (!section->owned)
		return pd_no_memory();
	for (size_t i = 0; i < count; section->size += parts[i++].size) {
		if (parts[i].size)
			memcpy(section->owned + section->size, parts[i].data, parts[i].size);
	}
	section->type = SHT_PROGBITS;
	section->flags = section->relocations = 0;
	section->is_overlaid = true;
	return NULL;
}
