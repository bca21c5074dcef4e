/* How often each address ran, in all contexts together. */
#pragma once
#include "pgo/samples/samples.h"

/** The count holds up to the next step's address. */
struct pd_step {
	uint64_t address, count;
};

struct pd_coverage {
	PD_VEC(struct pd_step) steps;
	uint64_t hottest;
};

PD_MUST_USE struct pd_error *pd_coverage_of(const struct pd_samples *samples,
					    struct pd_coverage *ret);
void pd_coverage_deinit(struct pd_coverage *coverage);

static inline uint64_t pd_coverage_at(const struct pd_coverage *coverage, uint64_t address)
{
	const size_t started = pd_vec_count_up_to(&coverage->steps, address);
	return started ? coverage->steps.items[started - 1].count : 0;
}

/** The GUID that a function shares with its fragments. */
uint64_t pd_symbol_family(const struct pd_symbol *symbol);
/** Appends the code of each symbol whose family is a key. False when memory runs out. */
PD_MUST_USE bool pd_add_families(const struct pd_code_map *map, const struct pd_u64map *families,
				 struct pd_ranges *ret);

/** The whole of each function in which a run starts, with its fragments; merged. */
PD_MUST_USE struct pd_error *pd_sampled_functions(const struct pd_samples *samples,
						  struct pd_ranges *ret);
