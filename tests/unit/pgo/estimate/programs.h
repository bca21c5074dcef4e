/* Functions from code bytes, and their graphs as text. */
#pragma once
#include <stdio.h>

#include "pgo/estimate/reach.h"
#include "unit/object/code/image.h"
#include "unit/unit.h"

#define CODE 0x1000
#define DATA 0x8000

static inline void add_code(struct pd_flow_graph *graph, uint16_t machine, uint64_t address,
			    struct pd_bytes code, struct pd_bytes data)
{
	struct pd_arch arch;
	ck_assert(pd_arch_init(&arch, machine));
	struct image image = { 0 };
	const struct pd_elf *elf = add_section(&image, ".rodata", 0, DATA, data);
	ck_assert(pd_flow_add_function(graph, (struct pd_code){ &arch, code, address }, elf,
				       &(struct pd_references){ 0 }) &&
		  pd_flow_connect(graph));
	pd_flow_link(graph);
}

static inline void add_x86(struct pd_flow_graph *graph, uint64_t address, struct pd_bytes code)
{
	add_code(graph, EM_X86_64, address, code, BYTES(""));
}

static inline struct pd_flow_block *block_at(const struct pd_flow_graph *graph, uint64_t address)
{
	return &graph->blocks.items[pd_flow_instruction_at(graph, address)->block];
}

/** So many on each instruction of the block. */
static inline void sample_block(struct pd_flow_graph *graph, uint64_t address, double samples)
{
	const struct pd_flow_block *block = block_at(graph, address);
	for (uint32_t i = 0; i < block->size; i++)
		graph->instructions.items[block->first + i].samples = samples;
}

#define assert_near(value, expected, part) \
	ck_assert_double_eq_tol(value, expected, (expected) * (part))
