#include "object/elf/writer/state.h"

#define SCAN_STEP ((size_t)1 << 20)

bool pd_is_zero_range(const struct pd_elf *elf, uint64_t offset, uint64_t end)
{
	const struct pd_section file = {
		.data = elf->image.data,
		.size = elf->image.size,
		.is_mapped = elf->is_mapped,
	};
	for (; offset < end; offset += SCAN_STEP) {
		const size_t size = PD_MIN(end - offset, SCAN_STEP);
		const uint8_t *bytes = file.data + offset;
		if (bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0)
			return false;
		if (size == SCAN_STEP)
			pd_section_evict(&file, offset, size);
	}
	return true;
}

void pd_rewrite_replace_with(struct pd_rewrite *rewrite, size_t index, struct pd_parts contents)
{
	struct pd_new_section *section = &rewrite->sections.items[index];
	section->edit = PD_REPLACED;
	section->contents = contents;
	section->header.sh_size = 0;
	for (size_t i = 0; i < contents.count; i++)
		section->header.sh_size += contents.items[i].size;
	if (section->header.sh_flags & SHF_COMPRESSED)
		section->header.sh_addralign = 1;
	section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	if (section->header.sh_type == SHT_NOBITS)
		section->header.sh_type = SHT_PROGBITS;
	rewrite->changes = true;
}

uint8_t *pd_rewrite_allocate(struct pd_rewrite *rewrite, size_t size, struct pd_parts *ret)
{
	struct pd_bytes *part = pd_arena_alloc(&rewrite->arena, sizeof(*part) + size);
	if (!part)
		return NULL;
	*part = (struct pd_bytes){ (uint8_t *)(part + 1), size };
	*ret = (struct pd_parts){ part, 1 };
	return (uint8_t *)(part + 1);
}

uint8_t *pd_rewrite_replace(struct pd_rewrite *rewrite, size_t index, size_t size)
{
	struct pd_parts contents;
	uint8_t *bytes = pd_rewrite_allocate(rewrite, size, &contents);
	if (bytes)
		pd_rewrite_replace_with(rewrite, index, contents);
	return bytes;
}
