/*
 * Recognises other kinds of files by their magic numbers, so that the refusal can say what to do.
 */
#pragma once
#include "base/bytes.h"

/** NULL for ELF; otherwise static text that says what the file is and what to do. */
const char *pd_identify_non_elf(struct pd_bytes image);
