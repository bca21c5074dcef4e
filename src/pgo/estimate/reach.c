/*
 * Counts are estimated as a flow that enters a function and leaves it again, so a block can have a
 * count only if it lies on such a path. The edges that the code shows are not always enough: no
 * jump leads to a landing pad, and none leads out of an endless loop.
 *
 * A depth-first search from the entry finds the blocks that are reached. Of the rest, one that has
 * only no-ops and traps is padding, and any other gets an edge from outside. A search backwards
 * from the exits does the same for the way out:
 *
 *     block 0   call f; ret     reached from the entry
 *     block 1   nop             padding, which loses its edges
 *     block 2   1: jmp 1b       gets an edge from outside, and one to outside
 *
 * The forward search also carries along whether the frame pointer has been set up.
 */
#include "pgo/estimate/reach.h"

enum direction {
	FORWARD,
	BACKWARD
};

/* What the searches know of a block. The arrays are indexed by direction. */
struct node {
	uint32_t first_edge[2]; /* the head of the list of its edges out, and of its edges in */
	bool is_reached[2];
	bool has_frame; /* at its first instruction */
};

/* In this file, blocks and edges are numbered from the function's first. */
struct walk {
	struct pd_flow_graph *graph;
	const struct pd_flow_function *function;
	struct pd_flow_block *blocks;
	struct node *nodes;
	uint32_t (*next_edge)[2]; /* by edge and direction: the next in its list, or PD_NONE */
	uint32_t *stack;
};

static void walk_deinit(struct walk *walk)
{
	free(walk->nodes);
	free(walk->next_edge);
	free(walk->stack);
}

static const struct pd_flow_edge *edge_of(const struct walk *walk, uint32_t number)
{
	return &walk->graph->edges.items[walk->function->first_edge + number];
}

/* Links each edge inside the function into the lists of its two blocks. */
static void index_edges(struct walk *walk, uint32_t blocks, uint32_t edges)
{
	for (uint32_t i = 0; i < blocks; i++)
		walk->nodes[i].first_edge[FORWARD] = walk->nodes[i].first_edge[BACKWARD] = PD_NONE;
	for (uint32_t i = 0; i < edges; i++) {
		const struct pd_flow_edge *edge = edge_of(walk, i);
		if (edge->from == PD_OUTSIDE || edge->to == PD_OUTSIDE)
			continue;
		const uint32_t ends[2] = { edge->from, edge->to };
		for (size_t direction = FORWARD; direction <= BACKWARD; direction++) {
			struct node *node =
				&walk->nodes[ends[direction] - walk->function->first_block];
			walk->next_edge[i][direction] = node->first_edge[direction];
			node->first_edge[direction] = i;
		}
	}
}

/* Sets `has_frame` in the block's instructions, and returns whether there is a frame at its end. */
static bool mark_frames(const struct walk *walk, uint32_t block)
{
	bool has_frame = walk->nodes[block].has_frame;
	struct pd_flow_instruction *first =
		&walk->graph->instructions.items[walk->blocks[block].first];
	for (uint32_t i = 0; i < walk->blocks[block].size; i++) {
		first[i].has_frame = has_frame;
		if (first[i].frame != PD_FRAME_KEPT)
			has_frame = first[i].frame == PD_FRAME_ENTERED;
	}
	return has_frame;
}

static void search_from(struct walk *walk, uint32_t start, enum direction direction)
{
	size_t depth = 0;
	if (!walk->nodes[start].is_reached[direction])
		walk->stack[depth++] = start;
	walk->nodes[start].is_reached[direction] = true;
	while (depth) {
		const uint32_t block = walk->stack[--depth];
		const bool has_frame = direction == FORWARD && mark_frames(walk, block);
		for (uint32_t i = walk->nodes[block].first_edge[direction]; i != PD_NONE;
		     i = walk->next_edge[i][direction]) {
			const struct pd_flow_edge *edge = edge_of(walk, i);
			const uint32_t next = (direction == FORWARD ? edge->to : edge->from) -
					      walk->function->first_block;
			if (walk->nodes[next].is_reached[direction])
				continue;
			walk->nodes[next].is_reached[direction] = true;
			walk->nodes[next].has_frame = has_frame;
			walk->stack[depth++] = next;
		}
	}
}

static bool has_only_nops_and_traps(const struct walk *walk, const struct pd_flow_block *block)
{
	for (uint32_t i = 0; i < block->size; i++) {
		const enum pd_work work = walk->graph->instructions.items[block->first + i].work;
		if (work != PD_WORK_NOP && work != PD_WORK_TRAP)
			return false;
	}
	return block->size;
}

static bool has_predecessor(const struct walk *walk, uint32_t block)
{
	for (uint32_t i = walk->nodes[block].first_edge[BACKWARD]; i != PD_NONE;
	     i = walk->next_edge[i][BACKWARD]) {
		if (!walk->graph->blocks.items[edge_of(walk, i)->from].is_padding)
			return true;
	}
	return false;
}

/*
 * The first pass gives entries to the blocks that nothing leads to. Any block that is still
 * unreached lies on or after a cycle, and gets one in the second pass.
 */
static bool add_entries(struct walk *walk, uint32_t blocks)
{
	search_from(walk, 0, FORWARD);
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < blocks; i++) {
			if (walk->nodes[i].is_reached[FORWARD] || walk->blocks[i].is_padding ||
			    (!pass && has_predecessor(walk, i)))
				continue;
			walk->blocks[i].is_padding =
				!pass && has_only_nops_and_traps(walk, &walk->blocks[i]);
			if (walk->blocks[i].is_padding)
				continue;
			const struct pd_flow_edge guess = { .from = PD_OUTSIDE,
							    .to = walk->function->first_block + i };
			if (!pd_vec_push(&walk->graph->edges, guess))
				return false;
			search_from(walk, i, FORWARD);
		}
	}
	return true;
}

/* Of the blocks from which no path leads out, the last gets an exit, until none is left. */
static bool add_exits(struct walk *walk, uint32_t blocks, uint32_t edges)
{
	const uint32_t first = walk->function->first_block;
	for (uint32_t i = 0; i < edges; i++) {
		if (edge_of(walk, i)->to == PD_OUTSIDE)
			search_from(walk, edge_of(walk, i)->from - first, BACKWARD);
	}
	for (uint32_t i = blocks; i--;) {
		if (walk->nodes[i].is_reached[BACKWARD] || walk->blocks[i].is_padding)
			continue;
		if (!pd_vec_push(&walk->graph->edges,
				 (struct pd_flow_edge){ .from = first + i, .to = PD_OUTSIDE }))
			return false;
		search_from(walk, i, BACKWARD);
	}
	return true;
}

/* Tail calls refer to their edges by number, so those numbers move along with the edges. */
static void drop_edges_of_padding(struct pd_flow_graph *graph, struct pd_flow_function *function)
{
	uint32_t kept = function->first_edge, call = function->first_call;
	for (uint32_t i = kept; i < graph->edges.count; i++) {
		const struct pd_flow_edge edge = graph->edges.items[i];
		while (call < function->end_call && graph->calls.items[call].edge == PD_NONE)
			call++;
		if (call < function->end_call && graph->calls.items[call].edge == i)
			graph->calls.items[call++].edge = kept;
		if (edge.from == PD_OUTSIDE || !graph->blocks.items[edge.from].is_padding)
			graph->edges.items[kept++] = edge;
	}
	graph->edges.count = function->end_edge = kept;
}

bool pd_flow_connect(struct pd_flow_graph *graph)
{
	struct pd_flow_function *function = pd_vec_last(&graph->functions);
	const uint32_t blocks = function->end_block - function->first_block;
	const uint32_t edges = function->end_edge - function->first_edge;
	PD_SCOPED(walk) walk = { graph,
				 function,
				 &graph->blocks.items[function->first_block],
				 pd_alloc_array(blocks, sizeof(*walk.nodes)),
				 pd_alloc_array(edges, sizeof(*walk.next_edge)),
				 pd_alloc_array(blocks, sizeof(*walk.stack)) };
	if (!walk.nodes || !walk.next_edge || !walk.stack)
		return false;
	index_edges(&walk, blocks, edges);
	if (!add_entries(&walk, blocks) || !add_exits(&walk, blocks, edges))
		return false;
	drop_edges_of_padding(graph, function);
	return true;
}
