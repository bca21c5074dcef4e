/* Whether what the loader is told agrees with the section table. */
#pragma once
#include "elf/file.h"

/** The first section that the program headers or the dynamic table put elsewhere, or NULL. */
const struct pd_elf_section *pd_elf_misloaded_section(const struct pd_elf *elf);
