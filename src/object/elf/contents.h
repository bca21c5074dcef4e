/* A section's contents, decompressed and relocated. */
#pragma once
#include "object/elf/file.h"

/**
 * The section's contents, valid as long as `elf`: decompressed and, for an unallocated section of
 * an object, with its relocations applied. It fills a cache, so it is not for worker threads.
 */
PD_MUST_USE struct pd_error *
pd_elf_contents(struct pd_elf *elf, const struct pd_elf_section *section, struct pd_section *ret);

/** The contents of the first section called `name`; empty if it is absent or unreadable. */
struct pd_bytes pd_elf_peek(struct pd_elf *elf, const char *name);

/** Whether `b` has each code section of `a`, with the same address and the same bytes. */
bool pd_elf_has_same_code(const struct pd_elf *a, const struct pd_elf *b);
