/*
 * Most instructions have no probe. The closest probe below one may be beyond a return or a jump, in
 * code that has nothing to do with it. So the answer is sought along the flow of control:
 *
 *   1. In the instruction's own block: the closest probe below it, or else the first above it, as
 *      for a prologue.
 *   2. The last probe on a shortest way into the block. One search from all blocks with probes
 *      finds these.
 *   3. For a block that no probe leads to, the answer of a block that it goes on to.
 *   4. The closest probe by address.
 */
#include "lookup/block_map.h"

struct block {
	uint32_t start;			  /* an offset in the function, like `first` and `last` */
	const struct pd_instruction *end; /* its last instruction */
	/* The answers for the block's first and last byte, or PD_NONE so far. */
	uint32_t first, last;
	bool has_probes;
};

struct graph {
	const struct pd_function_code *code;
	struct block *blocks;
	uint32_t *queue; /* of the blocks that have an answer, in the order in which they got it */
	size_t queued;
	bool *is_followed; /* for each jump table */
};

static void graph_deinit(struct graph *graph)
{
	free(graph->blocks);
	free(graph->queue);
	free(graph->is_followed);
}

static void list_blocks(struct graph *graph, const uint32_t *probes, size_t count)
{
	const struct pd_function_code *code = graph->code;
	const uint64_t origin = code->instructions.items[0].address;
	size_t next = 0;
	pd_vec_each(instruction, &code->instructions) {
		struct block *block = &graph->blocks[instruction->block];
		const uint32_t offset = (uint32_t)(instruction->address - origin);
		if (!block->end)
			*block = (struct block){ offset, NULL, PD_NONE, PD_NONE, false };
		block->end = instruction;
		for (; next < count && probes[next] < offset + instruction->size; next++) {
			block->first = PD_MIN(block->first, probes[next]);
			block->last = probes[next];
			block->has_probes = true;
		}
	}
}

/* These two give a block's successors, or PD_NONE. */

static uint32_t fall_through(const struct graph *graph, uint32_t from)
{
	const struct pd_instruction *end = graph->blocks[from].end;
	return from + 1 < graph->code->blocks && pd_falls_through(end->kind) &&
			       end->work != PD_WORK_TRAP
		       ? from + 1
		       : PD_NONE;
}

static uint32_t jump_target(const struct graph *graph, uint32_t from)
{
	const struct pd_instruction *end = graph->blocks[from].end;
	const struct pd_instruction *target =
		pd_is_direct_jump(end->kind) ? pd_function_instruction(graph->code, end->target)
					     : NULL;
	return target ? target->block : PD_NONE;
}

/* Gives the answer at the end of block `from` to block `to`, unless that has one. */
static void pass_on(struct graph *graph, uint32_t from, uint32_t to)
{
	if (to == PD_NONE || graph->blocks[to].last != PD_NONE)
		return;
	graph->blocks[to].first = graph->blocks[to].last = graph->blocks[from].last;
	graph->queue[graph->queued++] = to;
}

/*
 * Step 2. If several blocks with probes lead straight to a block, the one that falls through into
 * it is preferred.
 */
static void search_forwards(struct graph *graph)
{
	const struct pd_function_code *code = graph->code;
	for (uint32_t i = 0; i < code->blocks; i++) {
		if (graph->blocks[i].has_probes)
			graph->queue[graph->queued++] = i;
	}
	for (size_t i = 0, count = graph->queued; i < count; i++)
		pass_on(graph, graph->queue[i], fall_through(graph, graph->queue[i]));
	for (size_t i = 0; i < graph->queued; i++) {
		const uint32_t from = graph->queue[i], table = graph->blocks[from].end->table;
		pass_on(graph, from, fall_through(graph, from));
		pass_on(graph, from, jump_target(graph, from));
		if (!table || graph->is_followed[table - 1])
			continue;
		graph->is_followed[table - 1] = true;
		const struct pd_switch *cases = &code->tables.items[table - 1];
		for (uint32_t k = cases->first_case; k < cases->end_case; k++)
			pass_on(graph, from, code->instructions.items[code->cases.items[k]].block);
	}
}

/* Step 3. Such blocks seldom jump backwards, so one pass from the end is enough. */
static void search_backwards(struct graph *graph)
{
	for (uint32_t i = graph->code->blocks; i--;) {
		struct block *block = &graph->blocks[i];
		if (block->first != PD_NONE)
			continue;
		const uint32_t successors[] = { fall_through(graph, i), jump_target(graph, i) };
		for (size_t k = 0; k < PD_COUNT(successors) && block->first == PD_NONE; k++) {
			if (successors[k] != PD_NONE)
				block->first = block->last = graph->blocks[successors[k]].first;
		}
	}
}

static void add_stretch(struct pd_block_map *map, uint32_t start, uint32_t probe,
			bool is_same_block)
{
	const struct pd_stretch stretch = { start, probe & INT32_MAX, is_same_block };
	const struct pd_stretch *last = map->count ? &map->stretches[map->count - 1] : NULL;
	if (!last || last->probe != stretch.probe || last->is_same_block != stretch.is_same_block)
		map->stretches[map->count++] = stretch;
}

/* Adds the stretches of the blocks, and returns how many of the probes lie in those. */
static size_t add_blocks(struct pd_block_map *map, const struct graph *graph,
			 const uint32_t *probes, size_t count)
{
	size_t next = 0;
	for (uint32_t i = 0; i < graph->code->blocks; i++) {
		const struct block *block = &graph->blocks[i];
		const uint32_t by_address = probes[next ? next - 1 : 0];
		add_stretch(map, block->start, block->first == PD_NONE ? by_address : block->first,
			    block->has_probes);
		for (; block->has_probes && next < count && probes[next] <= block->last; next++)
			add_stretch(map, probes[next], probes[next], true);
	}
	return next;
}

struct pd_block_map *pd_block_map_create(const struct pd_function_code *code,
					 const uint32_t *probes, size_t count)
{
	const size_t blocks = count && code->instructions.count ? code->blocks : 0;
	PD_FREE struct pd_block_map *map =
		malloc(sizeof(*map) + (blocks + count) * sizeof(map->stretches[0]));
	if (!map)
		return NULL;
	map->count = 0;
	size_t next = 0;
	if (blocks) {
		PD_SCOPED(graph) graph = {
			.code = code,
			.blocks = pd_alloc_array(blocks, sizeof(*graph.blocks)),
			.queue = pd_alloc_array(blocks, sizeof(*graph.queue)),
			.is_followed = pd_alloc_array(code->tables.count, sizeof(bool)),
		};
		if (!graph.blocks || !graph.queue || !graph.is_followed)
			return NULL;
		list_blocks(&graph, probes, count);
		search_forwards(&graph);
		search_backwards(&graph);
		next = add_blocks(map, &graph, probes, count);
	}
	for (; next < count; next++)
		add_stretch(map, map->count ? probes[next] : 0, probes[next], false);
	struct pd_block_map *exact = realloc(map, pd_block_map_size(map));
	if (exact)
		map = exact;
	return PD_TAKE(map);
}

const struct pd_stretch *pd_block_map_at(const struct pd_block_map *map, uint32_t offset)
{
	size_t started = 0;
	for (size_t end = map->count; started < end;) {
		const size_t middle = started + (end - started) / 2;
		if (map->stretches[middle].start <= offset)
			started = middle + 1;
		else
			end = middle;
	}
	return started ? &map->stretches[started - 1] : NULL;
}
