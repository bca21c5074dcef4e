/*
 * Recognises other kinds of files by their magic numbers, so that the refusal can say what to do.
 */
#pragma once
#include "base/bytes.h"

/** NULL for ELF; otherwise static text that says what the file is and what to do. */
const char *pd_identify_non_elf(struct pd_bytes image);

/**
 * Whether the file at `fd` is ELF and surely no debug file. It reads just the section table, which
 * is several times cheaper than to map the file and ask pd_elf_is_debug_only.
 */
bool pd_is_plain_elf(int fd);
