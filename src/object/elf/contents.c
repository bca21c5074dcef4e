#include "object/elf/contents.h"

#include <inttypes.h>

#include "base/inflate.h"
#include "object/elf/reloc.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/*
 * Reads a section with SHF_COMPRESSED. libelf's elf_compress is not used, because it lacks zstd
 * before elfutils 0.189 and puts no limit on the size.
 */
static struct pd_error *decompress(const struct pd_section *stored, uint8_t **ret, size_t *ret_size)
{
	struct pd_cursor cur = pd_cursor_at(stored, 0);
	const uint32_t type = pd_cursor_u32(&cur);
	if (!stored->is_32)
		pd_cursor_u32(&cur); /* ch_reserved */
	*ret_size = pd_cursor_address(&cur);
	pd_cursor_address(&cur); /* ch_addralign */
	PD_TRY(pd_cursor_error(&cur));
	if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD)
		return pd_section_error(
			stored, 0,
			"unknown compression type %" PRIu32 "; only zlib and zstd are read", type);
	return pd_inflate(stored, type == ELFCOMPRESS_ZLIB ? PD_ZLIB : PD_ZSTD,
			  (struct pd_bytes){ cur.pos, pd_cursor_left(&cur) }, *ret_size, ret);
}

static bool is_zdebug(const struct pd_elf_section *section)
{
	return pd_bytes_starts(pd_bytes_of(section->name), ".zdebug_");
}

/* Reads a .zdebug_ section: "ZLIB", the size in 8 big-endian bytes, and the data. */
static struct pd_error *decompress_zdebug(struct pd_section stored, uint8_t **ret, size_t *ret_size)
{
	stored.big_endian = true;
	struct pd_cursor cur = pd_cursor_at(&stored, 0);
	static const char why[] = "the section does not start with ZLIB, as its name says";
	if (!pd_bytes_is(pd_cursor_bytes(&cur, strlen("ZLIB"), why), "ZLIB"))
		return pd_section_error(&stored, 0, why);
	*ret_size = pd_cursor_u64(&cur);
	PD_TRY(pd_cursor_error(&cur));
	return pd_inflate(&stored, PD_ZLIB, (struct pd_bytes){ cur.pos, pd_cursor_left(&cur) },
			  *ret_size, ret);
}

/* Makes a decompressed and relocated copy, and keeps it in section->owned. */
static struct pd_error *load_contents(struct pd_elf *elf, struct pd_elf_section *section,
				      struct pd_section contents)
{
	PD_FREE uint8_t *bytes = NULL;
	if (section->flags & SHF_COMPRESSED) {
		PD_TRY(decompress(&contents, &bytes, &contents.size));
	} else if (is_zdebug(section)) {
		PD_TRY(decompress_zdebug(contents, &bytes, &contents.size));
	} else {
		bytes = malloc(contents.size);
		if (!bytes)
			return pd_no_memory();
		memcpy(bytes, contents.data, contents.size);
	}
	contents.data = bytes;
	if (section->relocations)
		PD_TRY(pd_elf_relocate(elf, &elf->sections.items[section->relocations], &contents,
				       bytes));
	section->owned = PD_TAKE(bytes);
	section->owned_size = contents.size;
	return NULL;
}

struct pd_error *pd_elf_contents(struct pd_elf *elf, const struct pd_elf_section *section,
				 struct pd_section *ret)
{
	*ret = pd_elf_stored(elf, section);
	if (!ret->size || (section->flags & SHF_ALLOC) ||
	    (!(section->flags & SHF_COMPRESSED) && !is_zdebug(section) && !section->relocations))
		return NULL;
	if (!section->owned)
		PD_TRY(load_contents(elf, &elf->sections.items[section->index], *ret));
	ret->data = section->owned;
	ret->size = section->owned_size;
	ret->is_mapped = false;
	return NULL;
}

struct pd_bytes pd_elf_peek(struct pd_elf *elf, const char *name)
{
	const struct pd_elf_section *section = pd_elf_find(elf, name, NULL);
	struct pd_section contents = { 0 };
	PD_AUTO(pd_error) *error = section ? pd_elf_contents(elf, section, &contents) : NULL;
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(elf->reporter);
	return error ? (struct pd_bytes){ 0 } : (struct pd_bytes){ contents.data, contents.size };
}

bool pd_elf_has_same_code(const struct pd_elf *a, const struct pd_elf *b)
{
	pd_vec_each(section, &a->sections) {
		if (!pd_elf_is_code(section) || !section->size)
			continue;
		const struct pd_elf_section *other = pd_elf_same_section(b, section);
		if (!other)
			return false;
		const struct pd_section x = pd_elf_stored(a, section), y = pd_elf_stored(b, other);
		if (!pd_bytes_equal((struct pd_bytes){ x.data, x.size },
				    (struct pd_bytes){ y.data, y.size }))
			return false;
	}
	return true;
}
