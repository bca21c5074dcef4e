/* Parses the lines that `objdump -d` and `llvm-objdump -d` print, as far as they give addresses. */
#pragma once
#include "base/bytes.h"

enum pd_objdump_kind {
	PD_OBJDUMP_OTHER,
	PD_OBJDUMP_SECTION,	/* "Disassembly of section .text:" has a name */
	PD_OBJDUMP_LABEL,	/* "0000000000401130 <main>:" has an address and a name */
	PD_OBJDUMP_INSTRUCTION, /* "  401130: 55  push %rbp" has an address */
};

struct pd_objdump_line {
	enum pd_objdump_kind kind;
	uint64_t address;
	struct pd_bytes name;
};

struct pd_objdump_line pd_objdump_parse(struct pd_bytes line);
