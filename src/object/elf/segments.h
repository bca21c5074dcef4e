/* What the loader is told. */
#pragma once
#include "object/elf/file.h"

/** The next PT_LOAD header from number *index on, which it advances. False at the end. */
bool pd_elf_next_load(const struct pd_elf *elf, uint32_t *index, GElf_Phdr *ret);

/** The address of the first page that is loaded: 0 for a PIE or a library. */
uint64_t pd_elf_image_base(const struct pd_elf *elf);

/** The same for the first executable segment. */
uint64_t pd_elf_code_base(const struct pd_elf *elf);

/** The first section that the program headers or the dynamic table put elsewhere, or NULL. */
const struct pd_elf_section *pd_elf_misloaded_section(const struct pd_elf *elf);
