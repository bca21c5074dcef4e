#include "object/elf/writer/state.h"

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
