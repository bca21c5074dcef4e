/* From the addresses of a process to those of the file that it mapped. */
#pragma once
#include "object/elf/file.h"

/** Zero-initialised, it stands for the file's own addresses. */
struct pd_load_address {
	bool is_given;
	uint64_t address; /* where the file's first page was mapped or, */
	bool has_offset;  /* with this, the code at `offset` in the file */
	uint64_t offset;
};

/** ADDR, or ADDR@OFFSET; also as perf prints a mapping, ADDR(SIZE) @ OFFSET. All hexadecimal. */
bool pd_load_address_parse(struct pd_bytes text, struct pd_load_address *ret);

/** `from` in the process is `to` in the file, and nothing below it is the file's. */
struct pd_load_bias {
	uint64_t from, to;
};

/** Refuses an offset that no segment has. Warns of an address where no file can be mapped. */
PD_MUST_USE struct pd_error *pd_load_bias_of(const struct pd_elf *elf,
					     const struct pd_load_address *load,
					     const struct pd_reporter *reporter,
					     struct pd_load_bias *ret);

/**
 * Whether `address` of a process suggests that load->address is the start of the code's mapping,
 * as perf prints it, and not of the file's: it is in the code only if so. Gives that file offset.
 */
bool pd_load_address_is_of_code(const struct pd_elf *elf, const struct pd_load_address *load,
				uint64_t address, uint64_t *ret_offset);
