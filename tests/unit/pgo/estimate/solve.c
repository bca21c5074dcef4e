#include "pgo/estimate/solve.h"

#include "unit/pgo/estimate/programs.h"

#define WORK "\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0" /* 7 of inc %eax */

/* The blocks start at 0, 0x10, 0x20 and 0x2e. */
static const char diamond[] = WORK "\x74\x10" WORK "\xeb\x0e" WORK WORK "\xc3";

static double count_at(const struct pd_flow_graph *graph, uint64_t address)
{
	return block_at(graph, address)->count;
}

static void add_diamond(struct pd_flow_graph *graph, double left, double right)
{
	add_x86(graph, CODE, BYTES(diamond));
	sample_block(graph, CODE, left + right);
	sample_block(graph, CODE + 0x10, left);
	sample_block(graph, CODE + 0x20, right);
	sample_block(graph, CODE + 0x2e, left + right);
}

static void assert_flow(const struct pd_flow_graph *graph)
{
	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		double in = 0, out = 0;
		pd_vec_each(edge, &graph->edges) {
			in += edge->to == i ? edge->count : 0;
			out += edge->from == i ? edge->count : 0;
		}
		const double count = graph->blocks.items[i].count;
		ck_assert_double_eq_tol(in, count, 0.01 + count / 1000);
		ck_assert_double_eq_tol(out, count, 0.01 + count / 1000);
	}
}

PD_TEST(even_samples_give_their_ratio)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_diamond(&graph, 300, 100);
	assert_ok(pd_flow_solve(&graph, 1));
	assert_flow(&graph);
	assert_near(count_at(&graph, CODE + 0x10) / count_at(&graph, CODE), 0.75, 0.05);
}

static double count_with_stall(double samples)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_diamond(&graph, 300, 100);
	pd_flow_instruction_at(&graph, CODE + 0x24)->samples = samples;
	assert_ok(pd_flow_solve(&graph, 1));
	assert_flow(&graph);
	return count_at(&graph, CODE + 0x20);
}

/* By samples for each instruction, the block would seem to run 72 and 7,000 times as often. */
PD_TEST(one_stall_has_a_bounded_say)
{
	ck_assert_double_lt(count_with_stall(5e4), 15 * count_with_stall(100));
	ck_assert_double_lt(count_with_stall(5e6), 15 * count_with_stall(100));
}

PD_TEST(a_stall_does_not_decide_a_very_short_block)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	/* Two loops of mov (%rax), %rax; dec %edi; jne. The second misses the cache. */
	add_x86(&graph, CODE,
		BYTES("\x48\x8b\x00\xff\xcf\x75\xf9\x48\x8b\x00\xff\xcf\x75\xf9\xc3"));
	sample_block(&graph, CODE, 100);
	pd_flow_instruction_at(&graph, CODE + 10)->samples = 10000;
	assert_ok(pd_flow_solve(&graph, 1));
	/* It has 33 times the samples. */
	ck_assert_double_lt(count_at(&graph, CODE + 7), 4 * count_at(&graph, CODE));
	ck_assert_double_gt(count_at(&graph, CODE + 7), count_at(&graph, CODE));
}

/* The only edge to the hot block is from a long one that never ran, as if it came by longjmp. */
PD_TEST(samples_that_the_flow_loses_get_the_simplest_estimate)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_x86(&graph, CODE, BYTES(WORK "\xc3"));
	/* The last block is inc %eax; jmp CODE */
	add_x86(&graph, CODE + 0x100,
		BYTES(WORK WORK WORK WORK WORK WORK WORK WORK
		      "\xeb\x00\xff\xc0\xe9\x87\xfe\xff\xff"));
	sample_block(&graph, CODE, 100);
	sample_block(&graph, CODE + 0x172, 400);
	assert_ok(pd_flow_solve(&graph, 1));
	const double ratio = count_at(&graph, CODE + 0x172) / count_at(&graph, CODE);
	ck_assert(ratio > 2 && ratio < 16);
	ck_assert_double_lt(count_at(&graph, CODE + 0x100), count_at(&graph, CODE) / 4);
	assert_near(pd_flow_calls(&graph, graph.calls.items), count_at(&graph, CODE + 0x172), 0.01);
}

PD_TEST(a_block_without_samples_runs_only_if_flow_needs_it)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_diamond(&graph, 400, 0);
	sample_block(&graph, CODE + 0x2e, 0);
	assert_ok(pd_flow_solve(&graph, 1));
	assert_flow(&graph);
	ck_assert_double_gt(count_at(&graph, CODE + 0x2e), 100);
	ck_assert_double_lt(count_at(&graph, CODE + 0x20), 0.1);
}

PD_TEST(a_loop_keeps_its_trip_count)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_x86(&graph, CODE, BYTES(WORK WORK "\x75\xf0" WORK "\xc3"));
	sample_block(&graph, CODE, 50);
	sample_block(&graph, CODE + 0xe, 5000);
	sample_block(&graph, CODE + 0x1e, 50);
	assert_ok(pd_flow_solve(&graph, 1));
	assert_flow(&graph);
	assert_near(count_at(&graph, CODE + 0xe) / count_at(&graph, CODE), 100, 0.2);
}

/* Each handler works, and jumps through the table. Only the first 8 of 80 ever run. */
PD_TEST(cold_handlers_do_not_pull_an_interpreter_down)
{
	static const char handler[] = WORK "\xff\x27"; /* jmp *(%rdi) */
	enum {
		SIZE = sizeof(handler) - 1,
		HANDLERS = 80,
		HOT = 8
	};
	uint8_t code[(1 + HANDLERS) * SIZE];
	for (size_t i = 0; i <= HANDLERS; i++)
		memcpy(code + i * SIZE, handler, SIZE);
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_x86(&graph, CODE, (struct pd_bytes){ code, sizeof(code) });
	for (uint64_t i = 1; i <= HOT; i++)
		sample_block(&graph, CODE + i * SIZE, 200);
	assert_ok(pd_flow_solve(&graph, 1));
	assert_flow(&graph);
	ck_assert_double_gt(count_at(&graph, CODE + SIZE), 100);
	ck_assert_double_lt(count_at(&graph, CODE + (HOT + 1) * SIZE), 1);
}

static double entries_per_call(double callee_samples, bool has_other_callers)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_x86(&graph, CODE, BYTES(WORK "\xe8\xed\x00\x00\x00" WORK "\xc3"));
	add_x86(&graph, CODE + 0x100, BYTES(WORK "\xc3"));
	sample_block(&graph, CODE, 100);
	sample_block(&graph, CODE + 0x100, callee_samples);
	graph.functions.items[1].has_other_callers = has_other_callers;
	graph.functions.items[1].is_exported = true;
	assert_ok(pd_flow_solve(&graph, 2));
	return pd_flow_entries(&graph, 1) / count_at(&graph, CODE);
}

PD_TEST(entries_agree_with_calls)
{
	assert_near(entries_per_call(300, false), 1, 0.15);
	assert_near(entries_per_call(30, false), 1, 0.15);
	assert_near(entries_per_call(30, true), 1, 0.15);
}

PD_TEST(other_callers_add_entries)
{
	assert_near(entries_per_call(300, true), 3, 0.2);
	assert_near(entries_per_call(10000, false), 100, 0.2);
}

/* A walk over a tree: each of two blocks of one instruction, without samples, makes half the calls.
 */
static void add_tree_walk(struct pd_flow_graph *graph)
{
	add_x86(graph, CODE,
		BYTES(WORK "\x74\x05\xe8\xeb\xff\xff\xff" WORK "\x74\x05\xe8\xd6\xff\xff\xff" WORK
			   "\xc3"));
	for (uint64_t offset = 0; offset <= 42; offset += 21)
		sample_block(graph, CODE + offset, 100);
}

PD_TEST(recursive_calls_without_samples_share_the_entries)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_tree_walk(&graph);
	graph.functions.items[0].is_recursive = true;
	assert_ok(pd_flow_solve(&graph, 1));
	pd_vec_each(call, &graph.calls)
		assert_near(pd_flow_calls(&graph, call) / pd_flow_entries(&graph, 0), 0.5, 0.2);
}

PD_TEST(a_call_on_the_stacks_has_a_count)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_tree_walk(&graph);
	graph.functions.items[0].has_other_callers = true;
	graph.functions.items[0].stack_samples = 2000;
	graph.calls.items[1].stack_samples = 1000;
	assert_ok(pd_flow_solve(&graph, 1));
	ck_assert_double_lt(pd_flow_calls(&graph, &graph.calls.items[0]), 1);
	ck_assert_double_gt(pd_flow_calls(&graph, &graph.calls.items[1]),
			    pd_flow_entries(&graph, 0) / 8);
}

PD_TEST(a_call_into_another_binary_has_a_count_from_its_stacks)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_tree_walk(&graph);
	pd_vec_each(call, &graph.calls) {
		call->target = PD_TARGET_OUTSIDE;
		call->callee = PD_NONE;
	}
	graph.calls.items[1].stack_samples = 1000;
	graph.calls.items[1].outside_entries = 50;
	assert_ok(pd_flow_solve(&graph, 1));
	ck_assert_double_lt(pd_flow_calls(&graph, &graph.calls.items[0]), 1);
	ck_assert_double_gt(pd_flow_calls(&graph, &graph.calls.items[1]), 50.0 / 4);
}

/* Jumps to anywhere, calls to itself, and samples that follow no flow at all. */
PD_TEST(random_code_gives_finite_counts)
{
	uint64_t state = 7;
	for (int trial = 0; trial < 100; trial++) {
		static const uint8_t opcodes[] = { 0x74, 0x74, 0xeb, 0xb0, 0xb0, 0xc3, 0x90, 0xe8 };
		uint8_t code[200];
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = i % 2 ? (uint8_t)next_random(&state) & 0xfe
					: opcodes[next_random(&state) % PD_COUNT(opcodes)];
		PD_SCOPED(pd_flow_graph) graph = { 0 };
		add_code(&graph, trial % 4 ? EM_X86_64 : EM_AARCH64, CODE,
			 (struct pd_bytes){ code, sizeof(code) }, BYTES(""));
		pd_vec_each(instruction, &graph.instructions)
			instruction->samples =
				(double)(next_random(&state) >> next_random(&state) % 64) *
				(double)(next_random(&state) % 2);
		assert_ok(pd_flow_solve(&graph, 1));
		pd_vec_each(block, &graph.blocks)
			ck_assert(block->count >= 0 && block->count < 1e40);
	}
}
