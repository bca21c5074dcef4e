/*
 * Orders functions so that callers come before their callees. Recursion makes that impossible for
 * some calls, and then the hottest are the ones to respect.
 *
 * Tarjan's algorithm finds the call graph's strongly connected components, here called cycles. It
 * finishes callees first, so the order is filled in from its end. Within a cycle, Kruskal's
 * algorithm picks the heaviest spanning tree, and the functions are sorted topologically along its
 * edges. If a calls b 90 times and b calls a 10 times, the tree keeps the first edge, and a comes
 * first. Ties go by name, as in LLVM, since the pre-inliner's decisions depend on them.
 */
#include "pgo/profile/top_down.h"

#include <assert.h>

#include "base/numbering.h"
#include "base/sort.h"
#include "pgo/profile/summary.h"

struct edge {
	uint64_t key; /* the caller, then the callee */
	uint64_t weight;
	bool is_in_tree;
};

/* A function, numbered by the order of names. */
struct node {
	uint32_t name;
	uint32_t first_edge, next_edge; /* its first, and the next that the search is to follow */
	/* Tarjan's index and low link, from 1. `visit` becomes PD_NONE once its cycle is known. */
	uint32_t visit, lowest;
	uint32_t cycle;	  /* 1 + the first node of its cycle that was visited */
	uint32_t group;	  /* its parent in Kruskal's union-find */
	uint32_t callers; /* those in the spanning tree that are not yet in the order */
	bool is_queued;
};

struct graph {
	struct node *nodes; /* and one more, where the edges end */
	uint32_t count, visits;
	PD_VEC(struct edge) edges;
	struct pd_frame_list path;  /* the stack of the depth-first search */
	struct pd_frame_list open;  /* the visited nodes whose cycle is not yet known */
	struct pd_frame_list queue; /* of the topological sort */
	PD_VEC(struct pd_keyed) by_weight;
};

static void graph_deinit(struct graph *graph)
{
	free(graph->nodes);
	pd_vec_free(&graph->edges);
	pd_vec_free(&graph->path);
	pd_vec_free(&graph->open);
	pd_vec_free(&graph->queue);
	pd_vec_free(&graph->by_weight);
}

uint64_t pd_context_calls(const struct pd_profile *profile, uint32_t number)
{
	const struct pd_profile_frame *frame = &profile->frames.items[number];
	const uint32_t target = pd_profile_find_target(profile, frame->site, frame->name);
	const uint64_t entries = pd_context_entries(profile, number);
	return target == PD_NONE ? entries : PD_MAX(entries, profile->targets.items[target].count);
}

static uint32_t caller_of(const struct edge *edge)
{
	return (uint32_t)(edge->key >> 32);
}

static uint32_t callee_of(const struct edge *edge)
{
	return (uint32_t)edge->key;
}

/* Adds up the sorted edges between the same functions, and drops the cold ones. */
static void merge_edges(struct graph *graph, uint64_t cold)
{
	size_t kept = 0;
	for (size_t i = 0; i < graph->edges.count;) {
		struct edge edge = graph->edges.items[i++];
		for (; i < graph->edges.count && graph->edges.items[i].key == edge.key; i++)
			pd_saturating_add(&edge.weight, graph->edges.items[i].weight);
		if (!cold || edge.weight > cold)
			graph->edges.items[kept++] = edge;
	}
	graph->edges.count = kept;
	for (uint32_t i = 0; i <= graph->count; i++)
		graph->nodes[i].first_edge = graph->nodes[i].next_edge =
			(uint32_t)pd_vec_count_below(&graph->edges, pd_pair(i, 0));
}

static bool build(struct graph *graph, const struct pd_profile *profile, uint64_t cold)
{
	PD_FREE_VEC struct pd_frame_list names = { 0 };
	PD_FREE uint32_t *ranks = pd_alloc_array(profile->names.count, sizeof(*ranks));
	graph->count = (uint32_t)profile->names.count;
	graph->nodes = pd_alloc_array(graph->count + 1, sizeof(*graph->nodes));
	if (!ranks || !graph->nodes || !pd_profile_sorted_names(profile, &names))
		return false;
	for (uint32_t i = 0; i < graph->count; i++) {
		ranks[names.items[i]] = i;
		graph->nodes[i] = (struct node){ .name = names.items[i], .group = i };
	}
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *callee = &profile->frames.items[i];
		if (callee->parent == PD_NONE)
			continue;
		const struct pd_profile_frame *caller = &profile->frames.items[callee->parent];
		const struct edge edge = { .key = pd_pair(ranks[caller->name], ranks[callee->name]),
					   .weight = caller->is_listed && callee->is_listed
							     ? pd_context_calls(profile, i)
							     : 0 };
		if (!pd_vec_push(&graph->edges, edge))
			return false;
	}
	if (!pd_vec_sort_by_key(&graph->edges))
		return false;
	merge_edges(graph, cold);
	return pd_vec_reserve(&graph->path, graph->count) &&
	       pd_vec_reserve(&graph->open, graph->count) &&
	       pd_vec_reserve(&graph->queue, graph->count) &&
	       pd_vec_reserve(&graph->by_weight, graph->edges.count);
}

static uint32_t group_of(struct node *nodes, uint32_t node)
{
	while (nodes[node].group != node)
		node = nodes[node].group = nodes[nodes[node].group].group;
	return node;
}

/* Kruskal's algorithm, on the cycle that starts at `first` of the open nodes. */
static bool span_cycle(struct graph *graph, size_t first)
{
	struct node *nodes = graph->nodes;
	graph->by_weight.count = 0;
	for (size_t i = graph->open.count; i-- > first;) {
		const struct node *node = &nodes[graph->open.items[i]];
		for (uint32_t at = node->first_edge; at < node[1].first_edge; at++) {
			const struct edge *edge = &graph->edges.items[at];
			if (nodes[callee_of(edge)].cycle == node->cycle)
				graph->by_weight.items[graph->by_weight.count++] =
					(struct pd_keyed){ ~edge->weight, at };
		}
	}
	if (!pd_vec_sort_by_key(&graph->by_weight))
		return false;
	pd_vec_each(keyed, &graph->by_weight) {
		struct edge *edge = &graph->edges.items[keyed->index];
		const uint32_t from = group_of(nodes, caller_of(edge)),
			       to = group_of(nodes, callee_of(edge));
		edge->is_in_tree = from != to;
		nodes[to].group = from;
		nodes[callee_of(edge)].callers += edge->is_in_tree;
	}
	return true;
}

static void enqueue_if_ready(struct graph *graph, uint32_t number)
{
	struct node *node = &graph->nodes[number];
	if (!node->callers && !node->is_queued)
		graph->queue.items[graph->queue.count++] = number;
	node->is_queued |= !node->callers;
}

/*
 * Orders the cycle that starts at `top`, into the last of the `*left` unfilled places of `order`.
 */
static bool close_cycle(struct graph *graph, uint32_t top, uint32_t *order, uint32_t *left)
{
	size_t first = graph->open.count;
	do {
		graph->nodes[graph->open.items[--first]].visit = PD_NONE;
		graph->nodes[graph->open.items[first]].cycle = top + 1;
	} while (graph->open.items[first] != top);
	if (!span_cycle(graph, first))
		return false;
	graph->queue.count = 0;
	pd_vec_each(keyed, &graph->by_weight)
		enqueue_if_ready(graph, caller_of(&graph->edges.items[keyed->index]));
	enqueue_if_ready(graph, top);
	assert(graph->open.count - first <= *left);
	*left -= (uint32_t)(graph->open.count - first);
	for (size_t i = 0; i < graph->queue.count; i++) {
		const struct node *node = &graph->nodes[graph->queue.items[i]];
		order[*left + i] = node->name;
		for (uint32_t at = node->first_edge; at < node[1].first_edge; at++) {
			const struct edge *edge = &graph->edges.items[at];
			if (edge->is_in_tree && !--graph->nodes[callee_of(edge)].callers)
				enqueue_if_ready(graph, callee_of(edge));
		}
	}
	graph->open.count = first;
	return true;
}

static void enter(struct graph *graph, uint32_t number)
{
	graph->nodes[number].visit = graph->nodes[number].lowest = ++graph->visits;
	graph->path.items[graph->path.count++] = graph->open.items[graph->open.count++] = number;
}

static bool search_from(struct graph *graph, uint32_t start, uint32_t *order, uint32_t *left)
{
	for (enter(graph, start); graph->path.count;) {
		const uint32_t number = *pd_vec_last(&graph->path);
		struct node *node = &graph->nodes[number];
		if (node->next_edge < node[1].first_edge) {
			const uint32_t callee = callee_of(&graph->edges.items[node->next_edge++]);
			if (graph->nodes[callee].visit)
				node->lowest = PD_MIN(node->lowest, graph->nodes[callee].visit);
			else
				enter(graph, callee);
			continue;
		}
		if (--graph->path.count) {
			struct node *caller = &graph->nodes[*pd_vec_last(&graph->path)];
			caller->lowest = PD_MIN(caller->lowest, node->lowest);
		}
		if (node->lowest == node->visit && !close_cycle(graph, number, order, left))
			return false;
	}
	return true;
}

bool pd_top_down_order(const struct pd_profile *profile, uint64_t cold, struct pd_frame_list *ret)
{
	PD_SCOPED(graph) graph = { 0 };
	if (!build(&graph, profile, cold) || !pd_vec_reserve(ret, graph.count))
		return false;
	ret->count = graph.count;
	for (uint32_t i = 0, left = graph.count; i < graph.count; i++) {
		if (!graph.nodes[i].visit && !search_from(&graph, i, ret->items, &left))
			return false;
	}
	return true;
}
