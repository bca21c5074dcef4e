#include "pgo/estimate/counts.h"

#include "unit/pgo/estimate/programs.h"

#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */
#define LEAVE "\x5d\xc3"

enum {
	TOP = CODE,
	FIRST_CALL = TOP + 4,
	SECOND_CALL = TOP + 9,
	INDIRECT_CALL = TOP + 14,
	WRAPPER = CODE + 0x100,
	SHARED = CODE + 0x200,
	ONE = CODE + 0x300,
	OTHER = CODE + 0x400,
	BODY = 4,
};

struct program {
	struct pd_flow_graph graph;
	struct pd_samples samples;
	struct pd_stack_edges stack_edges;
	struct pd_call_tree tree;
};

static void program_deinit(struct program *program)
{
	pd_flow_graph_deinit(&program->graph);
	pd_stack_edges_deinit(&program->stack_edges);
	pd_call_tree_deinit(&program->tree);
	pd_vec_free(&program->samples.hits);
	pd_vec_free(&program->samples.contexts);
	pd_vec_free(&program->samples.outside_frames);
	pd_vec_free(&program->samples.outside_callers);
	pd_vec_free(&program->samples.runs);
	pd_vec_free(&program->samples.branches);
}

/* The top calls `shared`, then a wrapper that jumps to it, then through a pointer. */
static void set_up(struct program *program)
{
	static const double counts[] = { 40, 40, 80, 30, 10 };
	struct pd_flow_graph *graph = &program->graph;
	add_x86(graph, TOP, BYTES(ENTER "\xe8\xf7\x01\0\0\xe8\xf2\0\0\0\xff\xd0" LEAVE));
	add_x86(graph, WRAPPER, BYTES("\xe9\xfb\0\0\0"));
	for (uint64_t address = SHARED; address <= OTHER; address += 0x100)
		add_x86(graph, address, BYTES(ENTER "\xff\xc0" LEAVE));
	for (size_t i = 0; i < PD_COUNT(counts); i++)
		graph->blocks.items[i].count = graph->edges.items[2 * i].count =
			graph->edges.items[2 * i + 1].count = counts[i];
	ck_assert(pd_vec_push(&program->samples.contexts, (struct pd_context){ 0 }));
}

static void hit(struct program *program, uint64_t call, uint64_t address, uint64_t count)
{
	struct pd_samples *samples = &program->samples;
	const uint32_t context = (uint32_t)samples->contexts.count;
	ck_assert(pd_vec_push(&samples->contexts, (struct pd_context){ .call = call }));
	ck_assert(pd_vec_push(&samples->hits, (struct pd_hit){ address, count, context }));
	ck_assert(pd_vec_push(&samples->outside_callers,
			      (struct pd_outside_caller){ call ? call : address, PD_EXTERNAL }));
}

static void write_counts(struct program *program, bool with_contexts)
{
	static const struct pd_symbols no_symbols;
	program->samples.code.symbols = &no_symbols;
	assert_ok(pd_stack_edges_find(&program->graph, &program->samples, &program->stack_edges));
	ck_assert(pd_call_tree_build(&program->graph, &program->samples, &program->stack_edges,
				     false, &program->tree));
	ck_assert(pd_flow_write_counts(&program->graph, &program->tree, with_contexts,
				       &program->samples));
}

static uint64_t calls(const struct program *program, uint64_t from, uint64_t to)
{
	uint64_t sum = 0;
	pd_vec_each(branch, &program->samples.branches)
		sum += branch->from == from && branch->to == to ? branch->count : 0;
	return sum;
}

/* Under the last two calls of a stack; 0 where there is none. */
static uint64_t runs(const struct program *program, uint64_t outer, uint64_t inner,
		     uint64_t address)
{
	const struct pd_context *contexts = program->samples.contexts.items;
	uint64_t sum = 0;
	pd_vec_each(run, &program->samples.runs) {
		const struct pd_context *context = &contexts[run->context];
		if (run->from == address && context->call == inner &&
		    contexts[context->parent].call == outer)
			sum += run->count;
	}
	return sum;
}

PD_TEST(direct_calls_and_tail_calls_get_their_targets)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, FIRST_CALL, SHARED), 4000);
	ck_assert_uint_eq(calls(&program, WRAPPER, SHARED), 4000);
	ck_assert_uint_eq(calls(&program, PD_EXTERNAL, SHARED), 0);
	ck_assert_uint_eq(runs(&program, 0, 0, SHARED), 8000);
}

PD_TEST(targets_share_a_call_by_their_entries_not_their_time)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	hit(&program, INDIRECT_CALL, ONE + BODY, 5);
	hit(&program, INDIRECT_CALL, OTHER + BODY, 500);
	hit(&program, INDIRECT_CALL, TOP, 9); /* without a frame, so its caller is not this */
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, ONE), 3000);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, OTHER), 1000);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, TOP), 0);
	ck_assert(program.graph.functions.items[3].has_other_callers);
}

PD_TEST(without_stacks_an_indirect_call_has_no_target)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, PD_EXTERNAL), 4000);
	ck_assert(program.samples.summary.has_open_calls);
}

PD_TEST(a_function_that_a_target_jumps_to_is_no_target)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	hit(&program, INDIRECT_CALL, SHARED + BODY, 50);
	hit(&program, 0, TOP + BODY, 5);
	hit(&program, 0, WRAPPER, 5); /* without a frame, so in the place of the top */
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, SHARED), 0);
}

PD_TEST(a_jump_that_seldom_ran_hides_no_target)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	program.graph.edges.items[3].count = 1;
	hit(&program, INDIRECT_CALL, SHARED + BODY, 50);
	hit(&program, 0, TOP + BODY, 5);
	hit(&program, 0, WRAPPER, 5);
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, SHARED), 4000);
}

PD_TEST(known_targets_leave_the_rest_of_a_call_to_unknown_ones)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	hit(&program, INDIRECT_CALL, OTHER + BODY, 50);
	ck_assert(
		pd_vec_push(&program.samples.outside_frames,
			    (struct pd_outside_frame){ INDIRECT_CALL, { PD_NONE, 0 }, 50, true }));
	write_counts(&program, false);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, OTHER), 1000);
	ck_assert_uint_eq(calls(&program, INDIRECT_CALL, PD_EXTERNAL), 3000);
}

PD_TEST(contexts_divide_a_count_and_regain_a_tail_call)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	hit(&program, FIRST_CALL, SHARED + BODY, 60);
	hit(&program, SECOND_CALL, SHARED + BODY, 20);
	write_counts(&program, true);
	ck_assert_uint_eq(runs(&program, 0, FIRST_CALL, SHARED), 6000);
	ck_assert_uint_eq(runs(&program, SECOND_CALL, WRAPPER, SHARED), 2000);
	ck_assert_uint_eq(runs(&program, 0, SECOND_CALL, WRAPPER), 4000);
	ck_assert_uint_eq(runs(&program, 0, 0, ONE), 3000);
}

PD_TEST(shares_that_round_to_0_are_kept_without_a_context)
{
	PD_SCOPED(program) program = { 0 };
	add_x86(&program.graph, CODE, BYTES(ENTER "\xe8\xf7\xff\xff\xff" LEAVE));
	program.graph.blocks.items[0].count = 2;
	struct pd_samples *samples = &program.samples;
	ck_assert(pd_vec_push(&samples->contexts, (struct pd_context){ 0 }));
	for (uint32_t depth = 1; depth <= 1000; depth++) {
		ck_assert(pd_vec_push(&samples->contexts,
				      (struct pd_context){ CODE + BODY, depth - 1 }));
		ck_assert(pd_vec_push(&samples->hits, (struct pd_hit){ CODE + BODY, 1, depth }));
	}
	write_counts(&program, true);
	ck_assert_uint_eq(runs(&program, 0, 0, CODE), 200);
	ck_assert_uint_eq(calls(&program, CODE + BODY, CODE), 200);
}

PD_TEST(a_stack_that_no_call_explains_is_cut)
{
	PD_SCOPED(program) program = { 0 };
	set_up(&program);
	hit(&program, FIRST_CALL, ONE + BODY, 80);
	write_counts(&program, true);
	ck_assert_uint_eq(runs(&program, 0, 0, ONE), 3000);
	ck_assert_double_eq(program.tree.samples_with_caller, 0);
}
