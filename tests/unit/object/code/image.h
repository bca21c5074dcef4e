/* A pd_elf with a few sections, made without a file. */
#pragma once
#include "object/elf/file.h"

#define IMAGE_SECTIONS 4

/** Zero-initialised is empty. Nothing needs freeing. */
struct image {
	struct pd_elf elf;
	struct pd_elf_section sections[1 + IMAGE_SECTIONS]; /* as in a file, the first is unused */
	struct pd_keyed by_address[IMAGE_SECTIONS];
	uint8_t bytes[256];
};

/** Sections must be added in the order of their addresses. */
static inline const struct pd_elf *add_section(struct image *image, const char *name,
					       uint64_t flags, uint64_t address,
					       struct pd_bytes data)
{
	struct pd_elf *elf = &image->elf;
	const uint32_t index = (uint32_t)++elf->by_address.count;
	image->sections[index] = (struct pd_elf_section){ .name = name,
							  .address = address,
							  .offset = elf->image.size,
							  .size = data.size,
							  .flags = SHF_ALLOC | flags,
							  .index = index,
							  .type = SHT_PROGBITS };
	image->by_address[index - 1] = (struct pd_keyed){ address, index };
	memcpy(image->bytes + elf->image.size, data.data, data.size);
	elf->image = (struct pd_bytes){ image->bytes, elf->image.size + data.size };
	elf->sections.items = image->sections;
	elf->sections.count = index + 1;
	elf->by_address.items = image->by_address;
	return elf;
}
