/* Tells a user what they have given us, when it is not ELF. */
#pragma once
#include "base/bytes.h"

/** NULL for ELF; otherwise static text that says what the file is and what to do. */
const char *pd_identify_non_elf(struct pd_bytes image);
