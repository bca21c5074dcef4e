/* What a file says about the tools that made it. Each is only ever evidence for, never against. */
#pragma once
#include "elf/file.h"

struct pd_producer {
	uint32_t oldest_clang, newest_clang; /* major versions in .comment; 0 if none is named */
	bool is_bolt;
	bool keeps_dead_records;	/* gold and mold, under --gc-sections */
	bool has_symbols_in_link_order; /* lld, gold and mold; not GNU ld */
};

struct pd_producer pd_producer_of(struct pd_elf *elf);
