/* Applies an object file's relocations to a copy of one of its unallocated sections. */
#pragma once
#include "elf/file.h"

/** LLVM's compact relocations, which are recognised so that they are refused, not ignored. */
#define PD_SHT_CREL 0x40000014u

/** `bytes` is target->data, writable. A kind of relocation that is not known is an error. */
PD_MUST_USE struct pd_error *pd_elf_relocate(struct pd_elf *elf,
					     const struct pd_elf_section *relocations,
					     const struct pd_section *target, uint8_t *bytes);
