/* From the addresses of a process to those of the file that it mapped. */
#pragma once
#include "object/elf/file.h"

/** Zero-initialised, it stands for the file's own addresses. */
struct pd_load_address {
	bool is_given;
	uint64_t address; /* where the file's first page, or else `offset`, was mapped */
	bool has_offset;
	uint64_t offset; /* in the file */
};

/** ADDR, or ADDR@OFFSET; also as perf prints a mapping, ADDR(SIZE) @ OFFSET. All hexadecimal. */
bool pd_load_address_parse(struct pd_bytes text, struct pd_load_address *ret);

/** The address `from` in the process is `to` in the file. Lower ones are not of this file. */
struct pd_load_bias {
	uint64_t from, to;
};

/**
 * Works out the bias of a mapping. It refuses an offset that no segment has, and an address where
 * the file cannot be mapped.
 */
PD_MUST_USE struct pd_error *pd_load_bias_of(const struct pd_elf *elf,
					     const struct pd_load_address *load,
					     struct pd_load_bias *ret);

/**
 * Detects a common mistake: giving the start of the code's mapping, as perf prints it, for the
 * start of the file's. True if `address`, of the process, lies in the code only under that reading.
 * It then gives the mapping's offset in the file.
 */
bool pd_load_address_is_of_code(const struct pd_elf *elf, const struct pd_load_address *load,
				uint64_t address, uint64_t *ret_offset);
