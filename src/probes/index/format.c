#include "probes/index/format.h"

#include <zlib.h>

#include "object/elf/contents.h"
#include "object/elf/symtab.h"
#include "probes/format/desc.h"
#include "probes/format/probe.h"

/*
 * A section up to this size is summed whole, in a few milliseconds. Of a larger one, and of all if
 * .pseudo_probe is larger, only the size and some evenly spaced windows are summed.
 */
#define WHOLE_BYTES ((size_t)8 << 20)
#define WINDOWS 16
#define WINDOW_BYTES 256

struct pd_error *pd_index_sole_section(struct pd_elf *elf, const char *name, struct pd_section *ret)
{
	*ret = (struct pd_section){ .path = elf->path, .name = name };
	pd_elf_each(header, elf, name) {
		if (header->size && ret->size)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: it has several %s sections, and an index is of one", elf->path,
				name);
		if (header->size)
			PD_TRY(pd_elf_contents(elf, header, ret));
	}
	return NULL;
}

static uint32_t add_bytes(uint32_t sum, const void *data, size_t size)
{
	return size ? (uint32_t)crc32_z(sum, data, size) : sum;
}

static uint32_t add_number(uint32_t sum, uint64_t number)
{
	number = htole64(number);
	return add_bytes(sum, &number, sizeof(number));
}

static uint32_t add_section(uint32_t sum, const struct pd_elf *elf,
			    const struct pd_elf_section *header, bool is_small_file)
{
	const struct pd_section section = pd_elf_stored(elf, header);
	if (!section.size)
		return sum;
	sum = add_number(sum, section.size);
	if (section.size <= (is_small_file ? WHOLE_BYTES : WINDOWS * (size_t)WINDOW_BYTES))
		return add_bytes(sum, section.data, section.size);
	for (size_t i = 0; i < WINDOWS; i++) {
		const size_t offset = (section.size - WINDOW_BYTES) * i / (WINDOWS - 1);
		sum = add_bytes(sum, section.data + offset, WINDOW_BYTES);
		/* The kernel may have mapped megabytes around it. */
		pd_section_evict(&section, 0, section.size);
	}
	return sum;
}

struct pd_error *pd_index_fingerprint(const struct pd_elf *elf, uint32_t *ret)
{
	static const char *const read[] = { PD_PROBE_SECTION, PD_DESC_SECTION, ".comment" };
	uint32_t sum = add_bytes(0, elf->build_id.data, elf->build_id.size);
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section))
			sum = add_number(add_number(sum, section->address), section->size);
	}
	/* Placement consults DWARF, but only whether it is there can change by itself. */
	sum = add_number(sum, pd_elf_find(elf, ".debug_info", NULL) != NULL);
	const struct pd_elf_section *probes = pd_elf_find(elf, PD_PROBE_SECTION, NULL);
	const bool is_small = !probes || probes->size <= WHOLE_BYTES;
	for (size_t i = 0; i < PD_COUNT(read); i++) {
		pd_elf_each(header, elf, read[i])
			sum = add_section(sum, elf, header, is_small);
	}
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(elf, &table));
	if (table.section && table.section->link < elf->sections.count) {
		sum = add_section(sum, elf, table.section, is_small);
		sum = add_section(sum, elf, &elf->sections.items[table.section->link], is_small);
	}
	*ret = sum;
	return NULL;
}
