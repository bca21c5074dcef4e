/* Whether some probes could be those of a function, judged by its instructions and line rows. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "object/isa/arch.h"
#include "probes/records/probe_set.h"

/** Zero-initialised is ready, and it can be used again. */
struct pd_code_shape {
	uint64_t address, size;

	/* private */
	struct pd_dwarf *dwarf; /* NULL unless line rows there can have discriminators */
	bool lacks_debug_info;	/* although other code has it */
	bool has_probed_call;
	uint32_t blocks, calls, round;
	PD_VEC(uint32_t) marks; /* for each byte; empty if the instructions are unknown */
	PD_VEC(uint32_t) round_of_block;
};

/** `elf` is NULL to go by the size alone, and `dwarf` to do without line rows. */
PD_MUST_USE struct pd_error *pd_code_shape_read(struct pd_code_shape *shape,
						const struct pd_elf *elf, struct pd_dwarf *dwarf,
						uint64_t address, uint64_t size);
void pd_code_shape_deinit(struct pd_code_shape *shape);

/**
 * For probes whose addresses are offsets: PD_IMPOSSIBLE if one is off the instructions or the line
 * rows disagree, else how many blocks and calls go without a probe.
 */
uint8_t pd_code_mismatches(struct pd_code_shape *shape, const struct pd_probe *probes,
			   size_t count);
