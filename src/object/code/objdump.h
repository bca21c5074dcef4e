/* The lines of `objdump -d` and `llvm-objdump -d`, as far as they give addresses. */
#pragma once
#include "base/bytes.h"

enum pd_objdump_kind {
	PD_OBJDUMP_OTHER,
	PD_OBJDUMP_SECTION,	/* has a name */
	PD_OBJDUMP_LABEL,	/* has an address and a name */
	PD_OBJDUMP_INSTRUCTION, /* has an address */
};

struct pd_objdump_line {
	enum pd_objdump_kind kind;
	uint64_t address;
	struct pd_bytes name;
};

struct pd_objdump_line pd_objdump_parse(struct pd_bytes line);
