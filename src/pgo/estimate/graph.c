/*
 * Turns a function's basic blocks (object/code/function.h) into a graph, by adding an edge for each
 * way that control can leave a block. Everything outside the function is the one node PD_OUTSIDE:
 *
 *     block 0   test %edi, %edi; je 1f     outside -> 0, 0 -> 2, 0 -> 1
 *     block 1   jmp g                      1 -> outside, which is also listed as a call
 *     block 2   1: ret                     2 -> outside
 */
#include "pgo/estimate/graph.h"

#include <assert.h>

#include "object/code/function.h"

struct builder {
	struct pd_flow_graph *graph;
	struct pd_function_code code;
	uint32_t first_block; /* the graph's number for the function's block 0 */
};

static void builder_deinit(struct builder *builder)
{
	pd_function_code_deinit(&builder->code);
}

/* Copies the instructions and blocks into the graph. The blocks of jump tables come last. */
static bool add_blocks(struct builder *builder)
{
	struct pd_flow_graph *graph = builder->graph;
	const uint32_t first = (uint32_t)graph->instructions.count;
	struct pd_flow_block block = { .function = (uint32_t)graph->functions.count };
	pd_vec_each(instruction, &builder->code.instructions) {
		const struct pd_flow_instruction copy = {
			.address = instruction->address,
			.block = builder->first_block + instruction->block,
			.kind = (uint8_t)instruction->kind,
			.work = (uint8_t)instruction->work,
			.frame = (uint8_t)instruction->frame,
		};
		block.first = (uint32_t)graph->instructions.count;
		if ((copy.block == graph->blocks.count && !pd_vec_push(&graph->blocks, block)) ||
		    !pd_vec_push(&graph->instructions, copy))
			return false;
		pd_vec_last(&graph->blocks)->size++;
	}
	pd_vec_each(table, &builder->code.tables) {
		block.first = first + table->jump;
		if (!pd_vec_push(&graph->blocks, block))
			return false;
	}
	return true;
}

/* `from` and `to` are the function's own numbers for the blocks, or PD_OUTSIDE. */
static bool add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	const struct pd_flow_edge edge = {
		.from = from == PD_OUTSIDE ? from : builder->first_block + from,
		.to = to == PD_OUTSIDE ? to : builder->first_block + to,
	};
	return pd_vec_push(&builder->graph->edges, edge);
}

static bool add_call(struct builder *builder, const struct pd_instruction *call, uint32_t edge)
{
	return pd_vec_push(&builder->graph->calls,
			   (struct pd_flow_call){ .address = call->address,
						  .target = call->target,
						  .block = builder->first_block + call->block,
						  .edge = edge,
						  .callee = PD_NONE,
						  .slot = call->slot });
}

static bool add_jump(struct builder *builder, const struct pd_instruction *jump)
{
	if (jump->table && !add_edge(builder, jump->block, builder->code.blocks + jump->table - 1))
		return false;
	if (jump->table && !builder->code.tables.items[jump->table - 1].is_guess)
		return true;
	const struct pd_instruction *target =
		pd_has_target(jump->kind) ? pd_function_instruction(&builder->code, jump->target)
					  : NULL;
	if (target)
		return add_edge(builder, jump->block, target->block);
	return add_call(builder, jump, (uint32_t)builder->graph->edges.count) &&
	       add_edge(builder, jump->block, PD_OUTSIDE);
}

static bool add_edges_of(struct builder *builder, const struct pd_instruction *instruction)
{
	if ((pd_is_call(instruction->kind) && !add_call(builder, instruction, PD_NONE)) ||
	    (pd_is_jump(instruction->kind) && !add_jump(builder, instruction)))
		return false;
	if (instruction->kind == PD_INSN_JUMP || instruction->kind == PD_INSN_INDIRECT_JUMP)
		return true;
	/* A return, a trap and the last instruction all lead out of the function. */
	const bool goes_on =
		instruction < pd_vec_last(&builder->code.instructions) &&
		(instruction->kind == PD_INSN_CONDITIONAL || !pd_ends_block(instruction));
	const uint32_t next = goes_on ? instruction[1].block : PD_OUTSIDE;
	return next == instruction->block || add_edge(builder, instruction->block, next);
}

static bool add_edges(struct builder *builder)
{
	const struct pd_function_code *code = &builder->code;
	if (!add_edge(builder, PD_OUTSIDE, 0))
		return false;
	pd_vec_each(instruction, &code->instructions) {
		if (!add_edges_of(builder, instruction))
			return false;
	}
	pd_vec_each(table, &code->tables) {
		const uint32_t block = code->blocks + (uint32_t)(table - code->tables.items);
		for (uint32_t i = table->first_case; i < table->end_case; i++) {
			if (!add_edge(builder, block,
				      code->instructions.items[code->cases.items[i]].block))
				return false;
		}
	}
	return true;
}

bool pd_flow_add_function(struct pd_flow_graph *graph, struct pd_code code,
			  const struct pd_elf *elf, const struct pd_references *references)
{
	assert(code.bytes.size);
	assert(!graph->functions.count || pd_vec_last(&graph->functions)->end <= code.address);
	struct pd_flow_function function = { .start = code.address,
					     .end = code.address + code.bytes.size,
					     .first_block = (uint32_t)graph->blocks.count,
					     .first_edge = (uint32_t)graph->edges.count,
					     .first_call = (uint32_t)graph->calls.count };
	PD_SCOPED(builder) builder = { .graph = graph, .first_block = function.first_block };
	if (!pd_function_analyze(&builder.code, code, elf, references) || !add_blocks(&builder) ||
	    !add_edges(&builder))
		return false;
	function.end_block = (uint32_t)graph->blocks.count;
	function.end_edge = (uint32_t)graph->edges.count;
	function.end_call = (uint32_t)graph->calls.count;
	return pd_vec_push(&graph->functions, function);
}

void pd_flow_link(struct pd_flow_graph *graph)
{
	pd_vec_each(call, &graph->calls) {
		const size_t at = pd_vec_count_below(&graph->functions, call->target);
		if (call->target && at < graph->functions.count &&
		    graph->functions.items[at].start == call->target)
			call->callee = (uint32_t)at;
	}
}

struct pd_flow_instruction *pd_flow_instruction_at(const struct pd_flow_graph *graph,
						   uint64_t address)
{
	const size_t started = pd_vec_count_up_to(&graph->instructions, address);
	if (!started)
		return NULL;
	struct pd_flow_instruction *instruction = &graph->instructions.items[started - 1];
	const uint32_t function = graph->blocks.items[instruction->block].function;
	return address < graph->functions.items[function].end ? instruction : NULL;
}

void pd_flow_graph_deinit(struct pd_flow_graph *graph)
{
	pd_vec_free(&graph->functions);
	pd_vec_free(&graph->instructions);
	pd_vec_free(&graph->blocks);
	pd_vec_free(&graph->edges);
	pd_vec_free(&graph->calls);
}
