#include "pgo/estimate/reach.h"

/* Blocks and edges are numbered from the function's first. */
struct place {
	uint32_t first_edge[2]; /* by direction */
	bool is_reached[2];
	bool has_frame; /* at its start */
};

struct link {
	uint32_t next[2];
};

enum direction {
	FORWARD,
	BACKWARD
};

struct walk {
	struct pd_flow_graph *graph;
	const struct pd_flow_function *function;
	struct pd_flow_block *blocks;
	struct place *places;
	struct link *links;
	uint32_t *stack;
};

static void walk_deinit(struct walk *walk)
{
	free(walk->places);
	free(walk->links);
	free(walk->stack);
}

static const struct pd_flow_edge *edge_of(const struct walk *walk, uint32_t number)
{
	return &walk->graph->edges.items[walk->function->first_edge + number];
}

static void index_edges(struct walk *walk, uint32_t blocks, uint32_t edges)
{
	for (uint32_t i = 0; i < blocks; i++)
		walk->places[i].first_edge[FORWARD] = walk->places[i].first_edge[BACKWARD] =
			PD_NONE;
	for (uint32_t i = 0; i < edges; i++) {
		const struct pd_flow_edge *edge = edge_of(walk, i);
		if (edge->from == PD_OUTSIDE || edge->to == PD_OUTSIDE)
			continue;
		const uint32_t ends[2] = { edge->from, edge->to };
		for (size_t way = FORWARD; way <= BACKWARD; way++) {
			struct place *place =
				&walk->places[ends[way] - walk->function->first_block];
			walk->links[i].next[way] = place->first_edge[way];
			place->first_edge[way] = i;
		}
	}
}

/* Returns whether there is a frame at the block's end. */
static bool mark_frames(const struct walk *walk, uint32_t block)
{
	bool has_frame = walk->places[block].has_frame;
	struct pd_flow_instruction *first =
		&walk->graph->instructions.items[walk->blocks[block].first];
	for (uint32_t i = 0; i < walk->blocks[block].size; i++) {
		first[i].has_frame = has_frame;
		if (first[i].frame != PD_FRAME_KEPT)
			has_frame = first[i].frame == PD_FRAME_ENTERED;
	}
	return has_frame;
}

static void spread(struct walk *walk, uint32_t start, enum direction way)
{
	size_t depth = 0;
	if (!walk->places[start].is_reached[way])
		walk->stack[depth++] = start;
	walk->places[start].is_reached[way] = true;
	while (depth) {
		const uint32_t block = walk->stack[--depth];
		const bool has_frame = way == FORWARD && mark_frames(walk, block);
		for (uint32_t i = walk->places[block].first_edge[way]; i != PD_NONE;
		     i = walk->links[i].next[way]) {
			const struct pd_flow_edge *edge = edge_of(walk, i);
			const uint32_t next = (way == FORWARD ? edge->to : edge->from) -
					      walk->function->first_block;
			if (walk->places[next].is_reached[way])
				continue;
			walk->places[next].is_reached[way] = true;
			walk->places[next].has_frame = has_frame;
			walk->stack[depth++] = next;
		}
	}
}

static bool is_filler(const struct walk *walk, const struct pd_flow_block *block)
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
	for (uint32_t i = walk->places[block].first_edge[BACKWARD]; i != PD_NONE;
	     i = walk->links[i].next[BACKWARD]) {
		if (!walk->graph->blocks.items[edge_of(walk, i)->from].is_padding)
			return true;
	}
	return false;
}

/* First those that nothing leads to. What is then left lies on or after a cycle. */
static bool add_entries(struct walk *walk, uint32_t blocks)
{
	spread(walk, 0, FORWARD);
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < blocks; i++) {
			if (walk->places[i].is_reached[FORWARD] || walk->blocks[i].is_padding ||
			    (!pass && has_predecessor(walk, i)))
				continue;
			walk->blocks[i].is_padding = !pass && is_filler(walk, &walk->blocks[i]);
			if (walk->blocks[i].is_padding)
				continue;
			const struct pd_flow_edge guess = { .from = PD_OUTSIDE,
							    .to = walk->function->first_block + i,
							    .is_guess = true };
			if (!pd_vec_push(&walk->graph->edges, guess))
				return false;
			spread(walk, i, FORWARD);
		}
	}
	return true;
}

static bool add_exits(struct walk *walk, uint32_t blocks, uint32_t edges)
{
	const uint32_t first = walk->function->first_block;
	for (uint32_t i = 0; i < edges; i++) {
		if (edge_of(walk, i)->to == PD_OUTSIDE)
			spread(walk, edge_of(walk, i)->from - first, BACKWARD);
	}
	for (uint32_t i = blocks; i--;) {
		if (walk->places[i].is_reached[BACKWARD] || walk->blocks[i].is_padding)
			continue;
		if (!pd_vec_push(&walk->graph->edges,
				 (struct pd_flow_edge){ .from = first + i, .to = PD_OUTSIDE }))
			return false;
		spread(walk, i, BACKWARD);
	}
	return true;
}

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
				 pd_alloc_array(blocks, sizeof(*walk.places)),
				 pd_alloc_array(edges, sizeof(*walk.links)),
				 pd_alloc_array(blocks, sizeof(*walk.stack)) };
	if (!walk.places || !walk.links || !walk.stack)
		return false;
	index_edges(&walk, blocks, edges);
	if (!add_entries(&walk, blocks) || !add_exits(&walk, blocks, edges))
		return false;
	drop_edges_of_padding(graph, function);
	return true;
}
