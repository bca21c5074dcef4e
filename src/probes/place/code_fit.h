/*
 * Whether a record's probes could be those of a function, going by its instructions and line rows.
 */
#pragma once
#include "object/code/function.h"
#include "object/dwarf/dwarf.h"
#include "probes/records/probe_set.h"

/** What is known of one function. Zero-initialised is ready, and it can be used again. */
struct pd_code_shape {
	uint64_t address, size;

	/* private */
	struct pd_dwarf *dwarf; /* NULL unless the function's line rows can have discriminators */
	bool lacks_debug_info;	/* although other code has it */
	bool has_probed_call;	/* a line row says that one of its calls has a probe */
	uint32_t calls;
	struct pd_function_code code; /* empty if the instructions are unknown */
	/*
	 * Per block, the number of the last comparison that found a probe in it. Numbering the
	 * comparisons saves clearing the array.
	 */
	PD_VEC(uint32_t) probed_in;
	uint32_t comparison;
};

/**
 * Decodes one function. `elf` is NULL to go by the size alone, and `dwarf` is NULL to do without
 * line rows.
 */
PD_MUST_USE struct pd_error *pd_code_shape_read(struct pd_code_shape *shape,
						const struct pd_elf *elf, struct pd_dwarf *dwarf,
						uint64_t address, uint64_t size);
void pd_code_shape_deinit(struct pd_code_shape *shape);

/**
 * How badly the probes, whose addresses are offsets in the function, fit it. 0 is a perfect fit,
 * and PD_IMPOSSIBLE means that they cannot be its probes.
 */
uint8_t pd_code_mismatches(struct pd_code_shape *shape, const struct pd_probe *probes,
			   size_t count);

/**
 * The instruction that a call probe at `address` stands for. The assembler may put padding between
 * the probe and its call, and -fsanitize=kcfi a check of the callee's type.
 */
struct pd_instruction pd_probed_call(struct pd_code code, uint64_t address);

/** Replaces the set with the probes of an unresolved record, by ascending offset. */
PD_MUST_USE struct pd_error *pd_record_offsets(const struct pd_probes *probes, size_t record,
					       struct pd_probe_set *ret);

/**
 * Whether a function with those probes can start where `room` does, and end anywhere in it. That is
 * so unless a probe would be outside it or inside an instruction, or a call probe on no call. Adds
 * the number of steps taken to *work.
 */
bool pd_probes_can_start_at(const struct pd_elf *elf, struct pd_range room,
			    const struct pd_probe_set *offsets, uint64_t *work);
