/* The program headers: where the loader puts a file's contents. */
#pragma once
#include "object/elf/file.h"

/** Finds the next PT_LOAD header from number *index on, and advances *index. False at the end. */
bool pd_elf_next_load(const struct pd_elf *elf, uint32_t *index, GElf_Phdr *ret);

/** The address of the first page that is loaded: 0 for a PIE or a library. */
uint64_t pd_elf_image_base(const struct pd_elf *elf);

/** The address of the first page of the first executable segment. */
uint64_t pd_elf_code_base(const struct pd_elf *elf);

/**
 * Finds a section that is not loaded where its header says: code that the program headers put
 * elsewhere, or a .dynsym that the dynamic table does. NULL if there is none.
 */
const struct pd_elf_section *pd_elf_misloaded_section(const struct pd_elf *elf);

/** Whether the code is linked in the upper half of the addresses, as only a kernel's is. */
bool pd_elf_is_kernel(const struct pd_elf *elf);
