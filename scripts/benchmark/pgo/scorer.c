/*
 * The inner loop of scripts/fit-estimate: scores sets of constants on one recording.
 *
 * This file is linked into the probedump command with --wrap=pd_flow_solve. The command reads the
 * binary and the recording as it always does, and then arrives here with the sampled graph, so a
 * trial costs only one run of the solver.
 *
 * Standard input has numbers in decimal:
 *
 *     the number of probes, then the exact count of each;
 *     the number of copies of probes in the code, then the probe and the address of each;
 *     any number of models, each as the members of struct pd_flow_model in order.
 *
 * For each model, a line of output gives the overlap of the estimate with the exact counts.
 */
#include <err.h>
#include <stdio.h>

#include "pgo/estimate/solve.h"

struct probe {
	double exact, estimate;
};

struct probe_copy {
	size_t probe;
	uint32_t block;
};

struct scorer {
	PD_VEC(struct probe) probes;
	PD_VEC(struct probe_copy) copies; /* only those in the graph */
};

/* The linker sends the command's call of pd_flow_solve to this name. */
struct pd_error *score_models(struct pd_flow_graph *graph,
			      uint32_t jobs) __asm__("__wrap_pd_flow_solve");

/* The end of the input ends the program. */
static double read_number(void)
{
	char word[64], *end;
	if (scanf("%63s", word) != 1)
		exit(EXIT_SUCCESS);
	const double number = strtod(word, &end);
	if (*end)
		errx(EXIT_FAILURE, "%s is not a number", word);
	return number;
}

static void read_probes(const struct pd_flow_graph *graph, struct scorer *scorer)
{
	for (size_t left = (size_t)read_number(); left; left--) {
		if (!pd_vec_push(&scorer->probes, (struct probe){ .exact = read_number() }))
			errx(EXIT_FAILURE, "out of memory");
	}
	for (size_t left = (size_t)read_number(); left; left--) {
		const size_t probe = (size_t)read_number();
		const struct pd_flow_instruction *at =
			pd_flow_instruction_at(graph, (uint64_t)read_number());
		if (probe >= scorer->probes.count)
			errx(EXIT_FAILURE, "there is no probe %zu", probe);
		if (at && !pd_vec_push(&scorer->copies, (struct probe_copy){ probe, at->block }))
			errx(EXIT_FAILURE, "out of memory");
	}
}

static struct pd_flow_model read_model(void)
{
	double constants[sizeof(struct pd_flow_model) / sizeof(double)];
	for (size_t i = 0; i < PD_COUNT(constants); i++)
		constants[i] = read_number();
	struct pd_flow_model model;
	memcpy(&model, constants, sizeof(model));
	return model;
}

/* The share that the two sets of counts have in common, once each is scaled to sum to 1. */
static double overlap(const struct pd_flow_graph *graph, const struct scorer *scorer)
{
	double exact = 0, estimate = 0, common = 0;
	pd_vec_each(probe, &scorer->probes) {
		exact += probe->exact;
		probe->estimate = 0;
	}
	pd_vec_each(copy, &scorer->copies) {
		scorer->probes.items[copy->probe].estimate +=
			graph->blocks.items[copy->block].count;
		estimate += graph->blocks.items[copy->block].count;
	}
	pd_vec_each(probe, &scorer->probes)
		common += PD_MIN(probe->exact / exact, probe->estimate / estimate);
	return common;
}

struct pd_error *score_models(struct pd_flow_graph *graph, uint32_t jobs)
{
	struct scorer scorer = { 0 };
	read_probes(graph, &scorer);
	for (;;) {
		const struct pd_flow_model model = read_model();
		if (pd_flow_solve_with(graph, &model, jobs))
			errx(EXIT_FAILURE, "the solver failed");
		printf("%.9f\n", overlap(graph, &scorer));
		fflush(stdout);
	}
}
