/* An address as Linux prints it in an oops, a warning or a trace: "often+0x1c/0x40 [spin]". */
#pragma once
#include "object/elf/file.h"

struct pd_oops_address {
	struct pd_bytes function;
	uint64_t offset;
	uint64_t size;			  /* from the function's start to the next symbol */
	struct pd_bytes module, build_id; /* each may be empty; the ID is in hexadecimal */
	bool is_in_line; /* other words come before it, so the line is as the kernel printed it */
	bool is_instruction; /* the line says that it is no return address */
};

/**
 * Finds such an address in a line, which may also have a time, "RIP: 0010:" or "?". False if the
 * line has none.
 */
bool pd_oops_parse(struct pd_bytes line, struct pd_oops_address *ret);

/**
 * Whether the address can be in this file. A line that names no module is of vmlinux, but an
 * address alone may have been copied without its module.
 */
bool pd_oops_is_of(const struct pd_oops_address *address, const struct pd_elf *elf);
/** Whether the address gives a build ID, and the file has another. */
bool pd_oops_is_of_other_build(const struct pd_oops_address *address, const struct pd_elf *elf);
