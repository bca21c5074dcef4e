#include "pgo/estimate/graph.h"

#include "base/bounds.h"

/* An instruction of the function at hand, while its blocks are not known. */
struct step {
	uint64_t target;
	uint32_t table; /* of an indirect jump, or PD_NONE */
	uint32_t slot;
	bool starts_block;
};

struct table {
	struct pd_jump_table layout;
	uint32_t jump;
	uint32_t first_case, end_case;
	uint32_t block;
};

struct builder {
	struct pd_flow_graph *graph;
	const struct pd_flow_image *image;
	struct pd_flow_function function;
	size_t first; /* its first instruction in the graph */
	PD_VEC(struct step) steps;
	PD_VEC(struct table) tables;
	PD_VEC(struct pd_keyed) cases; /* the keys are steps, each once for a table */
};

static void builder_deinit(struct builder *builder)
{
	pd_vec_free(&builder->steps);
	pd_vec_free(&builder->tables);
	pd_vec_free(&builder->cases);
}

static struct pd_flow_instruction *instruction_of(const struct builder *builder, size_t step)
{
	return &builder->graph->instructions.items[builder->first + step];
}

/* The step that starts at `address`, or PD_NONE. */
static uint32_t step_at(const struct builder *builder, uint64_t address)
{
	const size_t at = pd_count_below(instruction_of(builder, 0), builder->steps.count,
					 sizeof(struct pd_flow_instruction), address);
	return at < builder->steps.count && instruction_of(builder, at)->address == address
		       ? (uint32_t)at
		       : PD_NONE;
}

static bool ends_block(const struct pd_flow_instruction *instruction)
{
	return instruction->work == PD_WORK_TRAP || instruction->kind == PD_INSN_RETURN ||
	       pd_is_jump(instruction->kind);
}

static bool decode(struct builder *builder, struct pd_bytes code)
{
	struct pd_sweep sweep;
	pd_sweep_init(&sweep, builder->image->arch);
	bool starts_block = true;
	for (size_t at = 0; at < code.size;) {
		const uint64_t address = builder->function.start + at;
		const struct pd_operation operation =
			pd_sweep_next(&sweep, pd_bytes_skip(code, at), address);
		const struct pd_flow_instruction instruction = {
			.address = address,
			.kind = (uint8_t)operation.instruction.kind,
			.work = (uint8_t)operation.work,
			.frame = (uint8_t)operation.frame,
		};
		const struct table table = { .layout = operation.table,
					     .jump = (uint32_t)builder->steps.count };
		if ((table.layout.entry_size && !pd_vec_push(&builder->tables, table)) ||
		    !pd_vec_push(&builder->graph->instructions, instruction) ||
		    !pd_vec_push(&builder->steps,
				 (struct step){ operation.instruction.target, PD_NONE,
						operation.slot, starts_block }))
			return false;
		starts_block = ends_block(&instruction);
		at += operation.instruction.size;
	}
	return true;
}

static uint64_t target_of_entry(const struct pd_jump_table *layout, const uint8_t *entry)
{
	uint64_t value = 0;
	for (size_t i = layout->entry_size; i--;)
		value = value << 8 | entry[i];
	const uint64_t sign = (uint64_t)layout->is_signed << (8 * layout->entry_size - 1);
	return layout->base + (((value ^ sign) - sign) << layout->shift);
}

/*
 * A table ends before `end`, or at an entry that is no instruction of the function. A case that
 * cannot happen may point just past the function.
 */
static bool read_table(struct builder *builder, struct table *table, uint64_t end, uint32_t *listed)
{
	const struct pd_jump_table *layout = &table->layout;
	const struct pd_bytes data =
		builder->image->data_at(builder->image->context, layout->address);
	const uint64_t room = PD_MIN(data.size, end - layout->address) / layout->entry_size;
	const uint64_t length = layout->length ? layout->length : PD_MAX_JUMP_TABLE;
	table->first_case = (uint32_t)builder->cases.count;
	for (size_t i = 0; i < PD_MIN(room, length); i++) {
		const uint64_t target = target_of_entry(layout, data.data + i * layout->entry_size);
		if (target == builder->function.end)
			continue;
		const uint32_t step = step_at(builder, target);
		if (step == PD_NONE)
			break;
		if (listed[step] != table->jump + 1 &&
		    !pd_vec_push(&builder->cases, (struct pd_keyed){ step, 0 }))
			return false;
		listed[step] = table->jump + 1;
		builder->steps.items[step].starts_block = true;
	}
	table->end_case = (uint32_t)builder->cases.count;
	return true;
}

/* The jumps of a threaded interpreter share one table, which is read for the last of them. */
static bool read_tables(struct builder *builder)
{
	if (!builder->tables.count)
		return true;
	PD_FREE uint32_t *listed = pd_alloc_array(builder->steps.count, sizeof(*listed));
	if (!listed || !pd_vec_sort_by_key(&builder->tables))
		return false;
	uint32_t shared = PD_NONE;
	for (size_t i = builder->tables.count; i--;) {
		struct table *table = &builder->tables.items[i];
		const uint64_t end =
			i + 1 < builder->tables.count ? table[1].layout.address : UINT64_MAX;
		if (end != table->layout.address) {
			if (!read_table(builder, table, end, listed))
				return false;
			shared = table->first_case < table->end_case ? (uint32_t)i : PD_NONE;
		}
		builder->steps.items[table->jump].table = shared;
	}
	return true;
}

static void mark_targets(struct builder *builder)
{
	for (size_t i = 0; i < builder->steps.count; i++) {
		const enum pd_instruction_kind kind = instruction_of(builder, i)->kind;
		const uint32_t target = pd_is_jump(kind) && pd_has_target(kind)
						? step_at(builder, builder->steps.items[i].target)
						: PD_NONE;
		if (target != PD_NONE)
			builder->steps.items[target].starts_block = true;
	}
}

static bool add_block(struct builder *builder, size_t step)
{
	struct pd_flow_graph *graph = builder->graph;
	return pd_vec_push(&graph->blocks,
			   (struct pd_flow_block){ .first = (uint32_t)(builder->first + step),
						   .function = (uint32_t)graph->functions.count });
}

static bool cut_blocks(struct builder *builder)
{
	struct pd_flow_graph *graph = builder->graph;
	bool is_padding = false;
	for (size_t i = 0; i < builder->steps.count; i++) {
		struct pd_flow_instruction *instruction = instruction_of(builder, i);
		/* What follows padding may be reached in a way that is not known. */
		const bool is_nop = instruction->work == PD_WORK_NOP;
		if ((builder->steps.items[i].starts_block || (is_padding && !is_nop)) &&
		    !add_block(builder, i))
			return false;
		instruction->block = (uint32_t)graph->blocks.count - 1;
		pd_vec_last(&graph->blocks)->size++;
		is_padding = is_nop && i &&
			     (is_padding || (ends_block(&instruction[-1]) &&
					     instruction[-1].kind != PD_INSN_CONDITIONAL));
	}
	pd_vec_each(table, &builder->tables) {
		table->block = (uint32_t)graph->blocks.count;
		if (table->first_case < table->end_case && !add_block(builder, table->jump))
			return false;
	}
	return true;
}

static bool add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	return pd_vec_push(&builder->graph->edges, (struct pd_flow_edge){ .from = from, .to = to });
}

static bool add_call(struct builder *builder, size_t step, uint32_t edge)
{
	const struct pd_flow_instruction *instruction = instruction_of(builder, step);
	return pd_vec_push(&builder->graph->calls,
			   (struct pd_flow_call){ instruction->address,
						  builder->steps.items[step].target,
						  instruction->block, edge, PD_NONE,
						  builder->steps.items[step].slot, false });
}

static bool add_jump(struct builder *builder, size_t step)
{
	const struct pd_flow_instruction *jump = instruction_of(builder, step);
	const struct step *details = &builder->steps.items[step];
	if (details->table != PD_NONE)
		return add_edge(builder, jump->block, builder->tables.items[details->table].block);
	const uint32_t target =
		pd_has_target(jump->kind) ? step_at(builder, details->target) : PD_NONE;
	if (target != PD_NONE)
		return add_edge(builder, jump->block, instruction_of(builder, target)->block);
	return add_call(builder, step, (uint32_t)builder->graph->edges.count) &&
	       add_edge(builder, jump->block, PD_OUTSIDE);
}

static bool add_edges_of(struct builder *builder, size_t step)
{
	const struct pd_flow_instruction *instruction = instruction_of(builder, step);
	if ((pd_is_call(instruction->kind) && !add_call(builder, step, PD_NONE)) ||
	    (pd_is_jump(instruction->kind) && !add_jump(builder, step)))
		return false;
	if (instruction->kind == PD_INSN_JUMP || instruction->kind == PD_INSN_INDIRECT_JUMP)
		return true;
	const bool goes_on = step + 1 < builder->steps.count &&
			     (instruction->kind == PD_INSN_CONDITIONAL || !ends_block(instruction));
	const uint32_t next = goes_on ? instruction[1].block : PD_OUTSIDE;
	return next == instruction->block || add_edge(builder, instruction->block, next);
}

static bool add_edges(struct builder *builder)
{
	if (!add_edge(builder, PD_OUTSIDE, builder->function.first_block))
		return false;
	for (size_t i = 0; i < builder->steps.count; i++) {
		if (!add_edges_of(builder, i))
			return false;
	}
	pd_vec_each(table, &builder->tables) {
		for (uint32_t i = table->first_case; i < table->end_case; i++) {
			if (!add_edge(builder, table->block,
				      instruction_of(builder, builder->cases.items[i].key)->block))
				return false;
		}
	}
	return true;
}

bool pd_flow_add_function(struct pd_flow_graph *graph, const struct pd_flow_image *image,
			  struct pd_bytes code, uint64_t address)
{
	PD_SCOPED(builder) builder = {
		.graph = graph,
		.image = image,
		.function = { .start = address,
			      .end = address + code.size,
			      .first_block = (uint32_t)graph->blocks.count,
			      .first_edge = (uint32_t)graph->edges.count,
			      .first_call = (uint32_t)graph->calls.count },
		.first = graph->instructions.count,
	};
	if (!decode(&builder, code) || !read_tables(&builder))
		return false;
	mark_targets(&builder);
	if (!cut_blocks(&builder) || !add_edges(&builder))
		return false;
	builder.function.end_block = (uint32_t)graph->blocks.count;
	builder.function.end_edge = (uint32_t)graph->edges.count;
	builder.function.end_call = (uint32_t)graph->calls.count;
	return pd_vec_push(&graph->functions, builder.function);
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
