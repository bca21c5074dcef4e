#include "lookup/load_address.h"

#include <inttypes.h>

#include "object/elf/segments.h"

#define SMALLEST_PAGE ((uint64_t)4096)

bool pd_load_address_parse(struct pd_bytes text, struct pd_load_address *ret)
{
	struct pd_bytes address, offset, size;
	*ret = (struct pd_load_address){ .is_given = true };
	ret->has_offset = pd_bytes_cut(text, "@", &address, &offset);
	if (ret->has_offset)
		pd_bytes_cut(address, "(", &address, &size);
	return pd_parse_hex(pd_bytes_trim(address), &ret->address) &&
	       (!ret->has_offset || pd_parse_hex(pd_bytes_trim(offset), &ret->offset));
}

/* The segment that maps `offset`. Where two share a page of the file, the executable one wins. */
static bool segment_at(const struct pd_elf *elf, uint64_t offset, GElf_Phdr *ret)
{
	bool is_found = false;
	GElf_Phdr segment;
	for (uint32_t index = 0; pd_elf_next_load(elf, &index, &segment);) {
		const uint64_t page = PD_MAX(segment.p_align, SMALLEST_PAGE);
		const uint64_t first = segment.p_offset - segment.p_offset % page;
		const uint64_t size = segment.p_offset - first + segment.p_filesz;
		if (offset - first < size &&
		    (!is_found || (segment.p_flags & ~ret->p_flags & PF_X))) {
			*ret = segment;
			is_found = true;
		}
	}
	return is_found;
}

/* A kernel is not position-independent, but KASLR moves it all the same. */
static struct pd_error *check_possible(const struct pd_elf *elf, const struct pd_load_address *load,
				       uint64_t linked)
{
	if ((load->address - load->offset) % SMALLEST_PAGE)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: 0x%" PRIx64
			" cannot be a load address, since a mapping starts on a page; give the start of the mapping and its file offset, as --load-address=ADDR@OFFSET",
			elf->path, load->address);
	if (elf->header.e_type == ET_EXEC && load->address != linked && !pd_elf_is_kernel(elf))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: 0x%" PRIx64
			" cannot be its load address, since it is no PIE and always runs where it was linked; leave --load-address out",
			elf->path, load->address);
	return NULL;
}

struct pd_error *pd_load_bias_of(const struct pd_elf *elf, const struct pd_load_address *load,
				 struct pd_load_bias *ret)
{
	*ret = (struct pd_load_bias){ 0 };
	if (!load->is_given || elf->is_object)
		return NULL;
	GElf_Phdr segment = { 0 };
	if (load->has_offset && !segment_at(elf, load->offset, &segment))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: no segment is at offset 0x%" PRIx64
			" of the file; give --load-address a mapping of this very file",
			elf->path, load->offset);
	const uint64_t base = pd_elf_image_base(elf);
	const uint64_t linked =
		load->has_offset ? segment.p_vaddr - segment.p_offset + load->offset : base;
	PD_TRY(check_possible(elf, load, linked));
	/* All segments move by the same amount, so the bias also covers those below this one. */
	const uint64_t below = PD_MIN(linked - PD_MIN(linked, base), load->address);
	*ret = (struct pd_load_bias){ load->address - below, linked - below };
	return NULL;
}

bool pd_load_address_is_of_code(const struct pd_elf *elf, const struct pd_load_address *load,
				uint64_t address, uint64_t *ret_offset)
{
	const uint64_t distance = address - load->address;
	if (!load->is_given || load->has_offset || address < load->address ||
	    elf->header.e_type == ET_EXEC ||
	    pd_elf_is_code(pd_elf_section_at(elf, pd_elf_image_base(elf) + distance)))
		return false;
	const uint64_t other = pd_elf_code_base(elf) + distance;
	const struct pd_elf_section *section = pd_elf_section_at(elf, other);
	if (!pd_elf_is_code(section))
		return false;
	*ret_offset = section->offset + (other - section->address) - distance;
	return true;
}
