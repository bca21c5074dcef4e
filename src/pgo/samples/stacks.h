/*
 * The call stacks across all the counted binaries, as one tree. Each binary's own contexts end
 * where a stack leaves it, so this is what shows which of its calls led into another.
 *
 * A frame in a binary that is not counted cuts a stack, and each piece starts at a root.
 */
#pragma once
#include "pgo/samples/samples.h"

/** A call on some stacks, or the instruction that they were sampled at. */
struct pd_stack_node {
	uint32_t parent; /* it comes before its children; PD_NONE at a root */
	uint32_t binary, offset;
	bool is_call;	 /* some stack has it as a call */
	uint64_t weight; /* of the samples that were taken at it, and of the first below it */
};

/** Zero-initialised is empty. */
struct pd_stacks {
	PD_VEC(struct pd_stack_node) nodes;

	/* private */
	PD_VEC(struct pd_u64map) by_parent; /* for each binary, from a parent and an offset */
};

void pd_stacks_deinit(struct pd_stacks *stacks);

/** Adds a node, or its weight to an equal one, and returns its index. PD_NONE without memory. */
uint32_t pd_stacks_add(struct pd_stacks *stacks, struct pd_stack_node node);
