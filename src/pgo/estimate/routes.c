/*
 * A stack that perf reads through frame pointers lacks each function that left by a tail call. It
 * also lacks the call into a function that has no frame at that moment. So where a stack shows the
 * call C and then the function f, any of these may have happened:
 *
 *     f has a frame    C enters f,  or C enters k, which jumps to f
 *     f has none       C enters g, which calls f,  or g calls k, which jumps to f
 *
 * A depth-first search lists such routes. A direct call or jump has one successor. An indirect one
 * may enter f, or any function with tail calls that the stacks show in the same place.
 *
 * Then routes are ruled out: those that put a function into the wrong vtable slot, and those with a
 * step that ran far too seldom to explain f's entries. If one route is left, it is what
 * happened. One on which every call has the slot of its callee is believed over those that enter a
 * virtual function through a plain pointer.
 *
 * Where several are left, the routes that were found elsewhere may decide. They show the receivers
 * of each caller: the classes on which it makes virtual calls. If `scan` is seen to call List::next
 * and Array::next never, then `scan -> List::get -> Array::get` is believed over `scan ->
 * Array::get`. Failing that, nothing is concluded, since a wrong target is worse than none.
 *
 * The calls of the routes that stay open can still have a sole target. A call that ran often has
 * left samples in its target, so if only one function can have been entered by it, that is the one.
 *
 * A function that ran but has no sample is not in the graph, and may be the k above. That is likely
 * only if f is entered seldom, so then the whole binary is searched for jumps to f.
 */
#include "pgo/estimate/routes.h"

#include <float.h>

#include "base/numbering.h"
#include "pgo/estimate/call_graph.h"
#include "pgo/estimate/callees.h"

/* The estimate of a count is taken to be right within this factor. */
#define MAX_ERROR 4.0

/* In place of a candidate, if there is more than one. */
#define SEVERAL (PD_NONE - 1)

/* The function that the open routes enter by one site. */
struct candidate {
	uint32_t function; /* PD_NONE if there is none, or SEVERAL */
	bool is_likely;
};

struct path {
	struct pd_route_step steps[PD_MAX_HIDDEN_CALLS];
	uint32_t length;
	uint32_t from;	       /* as in pd_route */
	double capacity;       /* the most times that it can have been taken */
	bool has_wrong_slot;   /* it enters a function through another vtable slot than its own */
	bool has_unknown_slot; /* it enters a virtual function through what seems a plain pointer */
	bool has_new_receiver; /* an indirect step is no virtual call on a known receiver */
};

/* The routes of one kind that were found so far. */
struct tally {
	uint32_t count;
	struct path widest;
	double capacity_of_others;
};

struct finder {
	const struct pd_flow_graph *graph;
	const struct pd_stack_edges *stack_edges;
	const struct pd_instructions *code;
	struct pd_call_graph all;
	PD_VEC(struct pd_keyed) framed;	   /* the stack edges with a frame, by call */
	PD_VEC(struct pd_keyed) frameless; /* by caller, functions that may be entered unseen */
	struct pd_u64map unseen_jumps;	   /* see pd_mark_tail_callees; empty until needed */
	struct pd_u64map receivers;	   /* a set of receiver_key */
	struct candidate *candidates;	   /* for each site; NULL until the last search */
	uint64_t work_left;

	/* The search for the route of one stack edge. */
	const struct pd_stack_edge *goal;
	struct path path;
	struct tally fitting, with_wrong_slot, exact, with_known_receivers;
};

static void finder_deinit(struct finder *finder)
{
	pd_call_graph_deinit(&finder->all);
	free(finder->candidates);
	pd_vec_free(&finder->framed);
	pd_vec_free(&finder->frameless);
	pd_u64map_deinit(&finder->unseen_jumps);
	pd_u64map_deinit(&finder->receivers);
}

void pd_routes_deinit(struct pd_routes *routes)
{
	free(routes->of_stack_edges);
	pd_vec_free(&routes->steps);
	pd_vec_free(&routes->sole_targets);
}

static bool is_mostly_frameless(const struct pd_call_graph_function *function)
{
	return function->samples[false] > function->samples[true];
}

static bool spend(struct finder *finder, uint64_t work)
{
	finder->work_left -= PD_MIN(work, finder->work_left);
	return finder->work_left;
}

/*
 * A function without a frame shows under the call to its caller. So any function that shows with a
 * frame under the same call may be that caller.
 */
static bool may_be_caller(struct finder *finder, const struct pd_stack_edge *frameless,
			  uint32_t framed)
{
	const struct pd_stack_edges *stack_edges = finder->stack_edges;
	uint64_t work = 1;
	const bool is_same_call = pd_follow_same_call(
		stack_edges, (uint32_t)(frameless - stack_edges->list.items), framed, &work);
	return spend(finder, work) && is_same_call;
}

/* Lists a function without a frame under each function that may be its caller. */
static bool add_frameless(struct finder *finder, const struct pd_stack_edge *seen,
			  struct pd_u64map *known)
{
	const size_t first = pd_vec_count_below(&finder->framed, seen->call);
	const size_t end = pd_vec_count_up_to(&finder->framed, seen->call);
	for (size_t i = first; i <= end && finder->work_left; i++) {
		if (i < end && !may_be_caller(finder, seen, finder->framed.items[i].index))
			continue;
		const uint32_t caller =
			i < end ? finder->stack_edges->list.items[finder->framed.items[i].index]
					  .function
			: seen->call == PD_NONE ? PD_UNKNOWN_CALLEE
						: finder->all.sites.items[seen->call].callee;
		if (caller < PD_ANY_CALLEE &&
		    pd_vec_find_or_add(&finder->frameless, known, pd_pair(caller, seen->function),
				       (struct pd_keyed){ caller, seen->function }) == PD_NONE)
			return false;
	}
	return true;
}

static bool index_stack_edges(struct finder *finder)
{
	const struct pd_stack_edges *stack_edges = finder->stack_edges;
	for (uint32_t i = 0; i < stack_edges->list.count; i++) {
		const struct pd_stack_edge *seen = &stack_edges->list.items[i];
		finder->all.functions.items[seen->function].samples[seen->has_frame] +=
			seen->samples;
		if (seen->has_frame &&
		    !pd_vec_push(&finder->framed, (struct pd_keyed){ seen->call, i }))
			return false;
	}
	if (!pd_vec_sort_by_key(&finder->framed))
		return false;
	PD_SCOPED(pd_u64map) known = { 0 };
	pd_vec_each(seen, &stack_edges->list) {
		const struct pd_call_graph_function *function =
			&finder->all.functions.items[seen->function];
		if (!seen->has_frame && function->has_hidden_sites &&
		    is_mostly_frameless(function) && !add_frameless(finder, seen, &known))
			return false;
	}
	return pd_vec_sort_by_key(&finder->frameless);
}

/* How often the function was entered in the way that the stack edge shows, going by its samples. */
static double entries_of(const struct finder *finder, const struct pd_stack_edge *seen)
{
	const struct pd_call_graph_function *function =
		&finder->all.functions.items[seen->function];
	const double all = function->samples[seen->has_frame];
	return all > 0 ? function->entries * seen->samples / all : 0;
}

static void add_to_tally(struct tally *tally, const struct path *path)
{
	const bool is_widest = !tally->count++ || path->capacity > tally->widest.capacity;
	tally->capacity_of_others += is_widest ? tally->widest.capacity : path->capacity;
	if (is_widest)
		tally->widest = *path;
}

static uint32_t caller_of(const struct finder *finder, uint32_t call)
{
	return finder->graph->blocks.items[finder->graph->calls.items[call].block].function;
}

static bool is_in_its_slot(const struct finder *finder, struct pd_route_step step)
{
	const uint32_t slot = finder->all.sites.items[step.call].slot;
	return slot && slot == finder->all.functions.items[step.function].slot;
}

/*
 * The caller of a virtual call together with the class of its callee, or 0 for any other step. The
 * virtual functions of one class count as one caller, since they work on the same members.
 */
static uint64_t receiver_key(const struct finder *finder, struct pd_route_step step)
{
	if (step.call >= finder->graph->calls.count || !is_in_its_slot(finder, step))
		return 0;
	const uint32_t caller = caller_of(finder, step.call);
	const uint32_t own = finder->all.functions.items[caller].vtable;
	const uint32_t receiver = finder->all.functions.items[step.function].vtable;
	return receiver ? pd_pair(own ? (uint32_t)finder->all.functions.count + own : caller,
				  receiver)
			: 0;
}

/*
 * Notes what an open route enters by each of its steps. The goal is a likely target of the last if
 * it has that call's slot. Without slots, it must be a function that stacks seldom show with its
 * caller, in a place where they show no unknown code.
 */
static void note_candidates(struct finder *finder, const struct path *path)
{
	const struct pd_stack_edge *goal = finder->goal;
	for (const struct pd_route_step *step = path->steps; step < path->steps + path->length;
	     step++) {
		const struct pd_call_graph_site *site = &finder->all.sites.items[step->call];
		struct candidate *candidate = &finder->candidates[step->call];
		const struct pd_call_graph_function *function =
			&finder->all.functions.items[step->function];
		const bool is_alone =
			candidate->function == PD_NONE || candidate->function == step->function;
		candidate->function = is_alone ? step->function : SEVERAL;
		candidate->is_likely |=
			step->function == goal->function && goal->call != PD_NONE &&
			(is_in_its_slot(finder, *step) ||
			 (!site->slot && !function->slot && is_mostly_frameless(function) &&
			  !finder->stack_edges->leads_elsewhere[goal->call]));
	}
}

static void note_route(struct finder *finder, const struct path *path)
{
	add_to_tally(path->has_wrong_slot ? &finder->with_wrong_slot : &finder->fitting, path);
	if (!path->has_wrong_slot && !path->has_unknown_slot)
		add_to_tally(&finder->exact, path);
	if (!path->has_new_receiver)
		add_to_tally(&finder->with_known_receivers, path);
	if (finder->candidates &&
	    (!path->has_wrong_slot || (finder->goal->has_frame && path->length == 1)))
		note_candidates(finder, path);
}

static void follow_site(struct finder *finder, uint32_t number, uint32_t call);

/*
 * Extends the path by a step that enters `function` at most `capacity` times, and searches on from
 * there. `call` is the last call on the path that a stack would show. PD_MAX_HIDDEN_CALLS bounds
 * the recursion.
 */
static void enter(struct finder *finder, struct pd_route_step step, uint32_t call, double capacity)
{
	struct path *path = &finder->path;
	const struct pd_call_graph_site *site = &finder->all.sites.items[step.call];
	const struct pd_call_graph_function *function = &finder->all.functions.items[step.function];
	const bool is_goal = step.function == finder->goal->function;
	if ((!is_goal && !function->has_hidden_sites) || path->length == PD_MAX_HIDDEN_CALLS)
		return;
	/* The loader runs a resolver, also in the middle of a call that it is binding. */
	if (site->callee == PD_ANY_CALLEE && function->is_resolver)
		return;
	for (uint32_t i = 0; i < path->length; i++) {
		if (path->steps[i].function == step.function)
			return;
	}
	const double old_capacity = path->capacity;
	const bool had_wrong_slot = path->has_wrong_slot, had_unknown_slot = path->has_unknown_slot,
		   had_new_receiver = path->has_new_receiver;
	path->steps[path->length++] = step;
	path->capacity = PD_MIN(path->capacity, PD_MIN(capacity, site->count));
	path->has_wrong_slot |=
		site->callee == PD_ANY_CALLEE && site->slot && site->slot != function->slot;
	path->has_unknown_slot |= site->callee == PD_ANY_CALLEE && !site->slot && function->slot;
	path->has_new_receiver |=
		site->callee == PD_ANY_CALLEE &&
		pd_u64map_get(&finder->receivers, receiver_key(finder, step)) == PD_NONE;
	if (is_goal)
		note_route(finder, path);
	for (uint32_t i = function->first_site;
	     !is_goal && i < function->end_site && spend(finder, 1); i++) {
		const struct pd_call_graph_site *next = &finder->all.sites.items[i];
		if (next->is_hidden && !(next->is_call && finder->goal->has_frame))
			follow_site(finder, i,
				    next->is_call && i < finder->graph->calls.count ? i : call);
	}
	path->length--;
	path->capacity = old_capacity;
	path->has_wrong_slot = had_wrong_slot;
	path->has_unknown_slot = had_unknown_slot;
	path->has_new_receiver = had_new_receiver;
}

/* Tries each function that the site may enter. */
static void follow_site(struct finder *finder, uint32_t number, uint32_t call)
{
	const uint32_t callee = finder->all.sites.items[number].callee,
		       goal = finder->goal->function;
	if (callee == PD_UNKNOWN_CALLEE)
		return;
	enter(finder, (struct pd_route_step){ number, callee == PD_ANY_CALLEE ? goal : callee },
	      call, DBL_MAX);
	if (callee != PD_ANY_CALLEE)
		return;
	for (size_t i = pd_vec_count_below(&finder->framed, call);
	     i < finder->framed.count && finder->framed.items[i].key == call && spend(finder, 1);
	     i++) {
		const struct pd_stack_edge *seen =
			&finder->stack_edges->list.items[finder->framed.items[i].index];
		if (seen->function != goal &&
		    !is_mostly_frameless(&finder->all.functions.items[seen->function]))
			enter(finder, (struct pd_route_step){ number, seen->function }, call,
			      entries_of(finder, seen));
	}
	const uint32_t caller = caller_of(finder, call);
	for (size_t i = pd_vec_count_below(&finder->frameless, caller);
	     i < finder->frameless.count && finder->frameless.items[i].key == caller &&
	     spend(finder, 1);
	     i++) {
		if (finder->frameless.items[i].index != goal)
			enter(finder,
			      (struct pd_route_step){ number, finder->frameless.items[i].index },
			      call, DBL_MAX);
	}
}

/* Tries each call of `caller` as the one that the stack lacks. */
static void follow_calls_of(struct finder *finder, uint32_t caller, uint32_t stack_edge)
{
	if (caller >= finder->graph->functions.count)
		return;
	const struct pd_call_graph_function *function = &finder->all.functions.items[caller];
	finder->path.from = stack_edge;
	for (uint32_t i = function->first_site; i < function->end_site && spend(finder, 1); i++) {
		if (finder->all.sites.items[i].is_call)
			follow_site(finder, i, i);
	}
}

static void search(struct finder *finder, const struct pd_stack_edge *goal)
{
	finder->goal = goal;
	finder->path = (struct path){ .from = PD_NONE, .capacity = DBL_MAX };
	finder->fitting = finder->with_wrong_slot = finder->exact = finder->with_known_receivers =
		(struct tally){ 0 };
	if (goal->has_frame) {
		if (goal->call != PD_NONE)
			follow_site(finder, goal->call, goal->call);
		return;
	}
	const uint32_t callee = goal->call == PD_NONE ? PD_UNKNOWN_CALLEE
						      : finder->all.sites.items[goal->call].callee;
	bool has_tried_callee = false;
	for (size_t i = pd_vec_count_below(&finder->framed, goal->call);
	     i < finder->framed.count && finder->framed.items[i].key == goal->call &&
	     finder->work_left;
	     i++) {
		const uint32_t stack_edge = finder->framed.items[i].index;
		if (!may_be_caller(finder, goal, stack_edge))
			continue;
		const uint32_t caller = finder->stack_edges->list.items[stack_edge].function;
		has_tried_callee |= caller == callee;
		follow_calls_of(finder, caller, stack_edge);
	}
	if (!has_tried_callee)
		follow_calls_of(finder, callee, PD_NONE);
}

static bool has_indirect_step(const struct finder *finder, const struct path *path)
{
	for (uint32_t i = 0; i < path->length; i++) {
		if (finder->all.sites.items[path->steps[i].call].callee == PD_ANY_CALLEE)
			return true;
	}
	return false;
}

/* Whether the routes other than the widest ran too seldom to matter. */
static bool has_one_route(const struct tally *tally, double entries)
{
	return tally->count == 1 ||
	       MAX_ERROR * tally->capacity_of_others < PD_MIN(entries, tally->widest.capacity);
}

/* Whether the tally of some preferred routes has just one, which can explain the entries. */
static bool is_decisive(const struct finder *finder, const struct tally *tally, double entries)
{
	return has_one_route(tally, entries) && MAX_ERROR * tally->widest.capacity > entries &&
	       has_indirect_step(finder, &tally->widest);
}

/* The one route that is not ruled out, or NULL. */
static const struct path *choose(const struct finder *finder, double entries)
{
	const struct tally *tally =
		finder->fitting.count ? &finder->fitting : &finder->with_wrong_slot;
	if (!finder->work_left)
		return NULL;
	if (has_one_route(tally, entries))
		return &tally->widest;
	if (is_decisive(finder, &finder->exact, entries))
		return &finder->exact.widest;
	return is_decisive(finder, &finder->with_known_receivers, entries)
		       ? &finder->with_known_receivers.widest
		       : NULL;
}

static bool calls_other_binary(const struct finder *finder, uint32_t caller)
{
	const struct pd_flow_function *function = &finder->graph->functions.items[caller];
	for (uint32_t i = function->first_call; i < function->end_call; i++) {
		if (finder->graph->calls.items[i].target == PD_TARGET_OUTSIDE)
			return true;
	}
	return false;
}

/*
 * Whether something that the search cannot see might explain the stack edge as well as a route that
 * has an indirect step.
 */
static bool has_other_explanation(const struct finder *finder, const struct path *path,
				  double entries)
{
	const struct pd_stack_edge *goal = finder->goal;
	const struct pd_call_graph_site *last =
		&finder->all.sites.items[path->steps[path->length - 1].call];
	const struct pd_call_graph_function *function =
		&finder->all.functions.items[goal->function];
	const bool is_virtual = is_in_its_slot(finder, path->steps[path->length - 1]);
	/*
	 * Another binary may have called it, as qsort does. Where the stack leaves this binary at
	 * once, a matching slot proves nothing either: the other binary makes virtual calls too.
	 */
	if (!goal->has_frame &&
	    (goal->call == PD_NONE ||
	     (!is_virtual && finder->stack_edges->leads_elsewhere[goal->call])) &&
	    calls_other_binary(finder, caller_of(finder, path->steps[0].call)))
		return true;
	/* Without a slot to go by, the samples that have a frame are the better evidence. */
	if (!goal->has_frame && !is_mostly_frameless(function) &&
	    (!is_virtual || goal->call == PD_NONE))
		return true;
	if (last->callee != PD_ANY_CALLEE || is_virtual || entries >= PD_ENTRIES_TO_BE_SAMPLED)
		return false;
	const size_t own = finder->graph->functions.count;
	return (path->has_wrong_slot && function->slot) ||
	       pd_u64map_get(&finder->unseen_jumps, function->key) == 1 ||
	       (goal->function >= own &&
		finder->stack_edges->outside.functions.items[goal->function - own].is_jumped_to);
}

static bool find_unseen_jumps(struct finder *finder)
{
	pd_vec_each(function, &finder->all.functions) {
		if (!pd_u64map_at(&finder->unseen_jumps, function->key))
			return false;
	}
	pd_mark_unseen_jumps(finder->graph, finder->code, &finder->unseen_jumps);
	return true;
}

static bool find_route(struct finder *finder, const struct pd_stack_edge *seen,
		       struct pd_routes *routes, struct pd_route *ret)
{
	search(finder, seen);
	const double entries = entries_of(finder, seen);
	const struct path *path = choose(finder, entries);
	if (path && has_indirect_step(finder, path)) {
		if (entries < PD_ENTRIES_TO_BE_SAMPLED && !finder->unseen_jumps.count &&
		    !find_unseen_jumps(finder))
			return false;
		path = has_other_explanation(finder, path, entries) ? NULL : path;
	}
	/* A step in another binary is no call of the graph. */
	for (uint32_t i = 0; path && i < path->length; i++)
		path = path->steps[i].call < finder->graph->calls.count ? path : NULL;
	if (!path)
		return true;
	const uint32_t first = (uint32_t)routes->steps.count;
	*ret = (struct pd_route){ first, first + path->length, path->from };
	for (uint32_t i = 0; i < path->length; i++) {
		if (!pd_vec_push(&routes->steps, path->steps[i]))
			return false;
	}
	return true;
}

/*
 * Whether most calls are made without a frame, as in code without frame pointers. Any chain
 * of calls may then be missing from a stack, so the search would be long and could prove nothing.
 */
static bool lacks_frame_pointers(const struct finder *finder)
{
	size_t calls = 0, hidden = 0;
	for (size_t i = 0; i < finder->graph->calls.count; i++) {
		const struct pd_call_graph_site *site = &finder->all.sites.items[i];
		calls += site->is_call;
		hidden += site->is_call && site->is_hidden;
	}
	return 2 * hidden > calls;
}

/* Searches for the route of each stack edge that has none yet. */
static bool find_routes(struct finder *finder, struct pd_routes *routes)
{
	const bool needs_frame = lacks_frame_pointers(finder);
	for (size_t i = 0; i < finder->stack_edges->list.count; i++) {
		const struct pd_stack_edge *seen = &finder->stack_edges->list.items[i];
		struct pd_route *route = &routes->of_stack_edges[i];
		if (route->first_step < route->end_step)
			continue;
		route->from = PD_NONE;
		if ((seen->has_frame || !needs_frame) && !find_route(finder, seen, routes, route))
			return false;
	}
	return true;
}

static bool find_routes_by_receivers(struct finder *finder, struct pd_routes *routes)
{
	pd_vec_each(step, &routes->steps) {
		const uint64_t key = receiver_key(finder, *step);
		if (key && pd_u64map_number(&finder->receivers, key) == PD_NONE)
			return false;
	}
	return !finder->receivers.count || find_routes(finder, routes);
}

static bool find_sole_targets(struct finder *finder, struct pd_routes *routes)
{
	finder->candidates = pd_alloc_array(finder->all.sites.count, sizeof(*finder->candidates));
	if (!finder->candidates)
		return false;
	for (size_t i = 0; i < finder->all.sites.count; i++)
		finder->candidates[i].function = PD_NONE;
	if (!find_routes(finder, routes))
		return false;
	for (uint32_t i = 0; finder->work_left && i < finder->graph->calls.count; i++) {
		const struct pd_call_graph_site *site = &finder->all.sites.items[i];
		const struct candidate *candidate = &finder->candidates[i];
		if (site->callee == PD_ANY_CALLEE && candidate->function < SEVERAL &&
		    candidate->is_likely && !finder->stack_edges->leads_elsewhere[i] &&
		    site->count >= PD_ENTRIES_TO_BE_SAMPLED &&
		    site->count <
			    MAX_ERROR * finder->all.functions.items[candidate->function].entries &&
		    !pd_vec_push(&routes->sole_targets,
				 (struct pd_route_step){ i, candidate->function }))
			return false;
	}
	return true;
}

bool pd_routes_find(const struct pd_flow_graph *graph, const struct pd_stack_edges *stack_edges,
		    const struct pd_instructions *code, struct pd_routes *ret)
{
	PD_SCOPED(finder) finder = { .graph = graph,
				     .stack_edges = stack_edges,
				     .code = code,
				     .work_left = PD_MAX_TAIL_CALL_STEPS };
	ret->of_stack_edges = pd_alloc_array(stack_edges->list.count, sizeof(*ret->of_stack_edges));
	return ret->of_stack_edges &&
	       pd_call_graph_build(graph, &stack_edges->outside, code, &finder.all) &&
	       index_stack_edges(&finder) && find_routes(&finder, ret) &&
	       find_routes_by_receivers(&finder, ret) && find_sole_targets(&finder, ret);
}
