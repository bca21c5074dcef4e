/*
 * The constants of the estimate that are fitted to programs whose exact counts are known.
 * scripts/fit-estimate fits them, and shows what each term gains on programs left out of the fit.
 * That script reads the names below, so every member must be a double on a line of its own.
 */
#pragma once

struct pd_flow_model {
	/* How strongly one instruction speaks against a count too high for its samples. */
	double overcount_weight;
	/* The most that one instruction, with many samples, speaks against a count too low. */
	double undercount_weight;
	/* Added to the samples of each instruction, so that none means "seldom", not "never". */
	double prior_samples;
	/* The time of a load that may miss the cache, as a multiple of a plain instruction's. */
	double load_cost;
	/* Likewise, the time of arriving in a block by a call or through a jump table. */
	double far_entry_cost;
	/* A factor on the two weights, where samples may be due to a mispredicted branch. */
	double misprediction_weight;
	/*
	 * How strongly each edge is assumed to be taken at times. It hardly changes the overlap,
	 * but without it about twice as much of the code that ran gets a count of 0.
	 */
	double edge_prior;
	/* How strongly the entries of a function are held equal to the direct calls to it. */
	double direct_call_weight;
	/* Likewise for functions that are only called through pointers, and the indirect calls. */
	double indirect_call_weight;
};

extern const struct pd_flow_model pd_fitted_model;
