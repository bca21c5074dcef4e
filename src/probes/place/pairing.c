#include "probes/place/pairing.h"

#include "base/sort.h"
#include "base/vec.h"

#define FEWEST_ROUNDS 8
#define FREE_CELLS (1u << 20)

struct kind {
	uint32_t left;	    /* copies that are not paired yet */
	uint32_t fits;	    /* open candidates that it could belong to */
	uint32_t only_kind; /* of those, the ones that no other kind could */
	bool is_possible;   /* it fitted some candidate at the start */
};

struct solver {
	const struct pd_pairing *pairing;
	struct pd_pair *pairs;
	struct kind *kinds;
	uint32_t *choices; /* for each open candidate, the kinds left for it; otherwise 0 */
	uint32_t open_copies, open_candidates;
	struct pd_keyed *sorted;
	uint32_t *proposal, *rival, *backwards; /* a kind for each candidate */
};

static void solver_deinit(struct solver *solver)
{
	free(solver->kinds);
	free(solver->choices);
	free(solver->sorted);
	free(solver->proposal);
	free(solver->rival);
	free(solver->backwards);
}

static uint8_t misfit_of(const struct solver *solver, uint32_t candidate, uint32_t kind)
{
	return solver->pairing->misfit[(size_t)candidate * solver->pairing->kinds + kind];
}

static bool is_choice(const struct solver *solver, uint32_t candidate, uint32_t kind)
{
	return solver->pairs[candidate].kind == PD_NONE && solver->kinds[kind].left &&
	       misfit_of(solver, candidate, kind) != PD_IMPOSSIBLE;
}

static void count_choices(struct solver *solver)
{
	const struct pd_pairing *pairing = solver->pairing;
	solver->open_copies = solver->open_candidates = 0;
	for (uint32_t kind = 0; kind < pairing->kinds; kind++)
		solver->kinds[kind].fits = solver->kinds[kind].only_kind = 0;
	for (uint32_t candidate = 0; candidate < pairing->candidates; candidate++) {
		uint32_t choices = 0, last = 0;
		for (uint32_t kind = 0;
		     solver->pairs[candidate].kind == PD_NONE && kind < pairing->kinds; kind++) {
			if (!is_choice(solver, candidate, kind))
				continue;
			solver->kinds[kind].fits++;
			choices++;
			last = kind;
		}
		solver->choices[candidate] = choices;
		solver->open_candidates += choices != 0;
		if (choices == 1)
			solver->kinds[last].only_kind++;
	}
	for (uint32_t kind = 0; kind < pairing->kinds; kind++)
		solver->open_copies += solver->kinds[kind].fits ? solver->kinds[kind].left : 0;
}

static void pair(struct solver *solver, uint32_t candidate, uint32_t kind, enum pd_reason reason)
{
	solver->pairs[candidate] = (struct pd_pair){ kind, reason };
	solver->kinds[kind].left--;
}

/* Functions that the linker folded share an address, so no choice between them matters. */
static bool fits_one_address(const struct solver *solver, uint32_t kind)
{
	const uint64_t *seen = NULL;
	for (uint32_t candidate = 0; candidate < solver->pairing->candidates; candidate++) {
		if (!is_choice(solver, candidate, kind))
			continue;
		if (seen && *seen != solver->pairing->address[candidate])
			return false;
		seen = &solver->pairing->address[candidate];
	}
	return true;
}

/* One round. Unless candidates are to spare each has a copy, and the other way round. */
static bool pair_forced(struct solver *solver)
{
	const uint32_t copies = solver->open_copies, candidates = solver->open_candidates;
	bool any = false;
	for (uint32_t kind = 0; kind < solver->pairing->kinds; kind++) {
		const struct kind counts = solver->kinds[kind];
		if (!counts.fits)
			continue;
		const bool takes_all =
			copies <= candidates &&
			(counts.fits == counts.left ||
			 (counts.fits > counts.left && fits_one_address(solver, kind)));
		const bool takes_own =
			copies >= candidates && counts.only_kind && counts.only_kind <= counts.left;
		for (uint32_t i = 0; (takes_all || takes_own) && i < solver->pairing->candidates;
		     i++) {
			if (is_choice(solver, i, kind) && (takes_all || solver->choices[i] == 1)) {
				pair(solver, i, kind, PD_NO_REASON);
				any = true;
			}
		}
	}
	return any;
}

/* False if it leaves both a copy and a candidate without a partner, against its own premise. */
static bool eliminate(struct solver *solver)
{
	/* A round can settle as little as one pair, and each reads the table. */
	const uint64_t cells = (uint64_t)solver->pairing->kinds * solver->pairing->candidates;
	const uint64_t rounds = FEWEST_ROUNDS + FREE_CELLS / (cells + 1);
	count_choices(solver);
	for (uint32_t kind = 0; kind < solver->pairing->kinds; kind++)
		solver->kinds[kind].is_possible = solver->kinds[kind].fits;
	uint32_t expected = PD_MIN(solver->open_copies, solver->open_candidates);
	for (uint64_t round = 0; round < rounds && pair_forced(solver); round++)
		count_choices(solver);
	for (uint32_t i = 0; i < solver->pairing->candidates; i++)
		expected -= solver->pairs[i].kind != PD_NONE;
	return expected == PD_MIN(solver->open_copies, solver->open_candidates);
}

static bool takes_part(const struct solver *solver, uint32_t candidate)
{
	return solver->choices[candidate] || solver->pairs[candidate].kind != PD_NONE;
}

/* Pairs each as early as it can, counting from the front or from the back. */
static bool pair_in_order(const struct solver *solver, bool from_back, uint32_t *kinds)
{
	const struct pd_pairing *pairing = solver->pairing;
	uint32_t copies = 0, candidates = 0, paired = 0;
	for (uint32_t i = 0; i < pairing->copies; i++)
		copies += solver->kinds[pairing->kind_of[i]].is_possible;
	for (uint32_t i = 0; i < pairing->candidates; i++) {
		candidates += takes_part(solver, i);
		kinds[i] = PD_NONE;
	}
	for (uint32_t i = 0, j = 0; i < pairing->copies && j < pairing->candidates;) {
		const uint32_t kind = pairing->kind_of[from_back ? pairing->copies - 1 - i : i];
		const uint32_t candidate =
			solver->sorted[from_back ? pairing->candidates - 1 - j : j].index;
		const uint32_t settled = solver->pairs[candidate].kind;
		if (!solver->kinds[kind].is_possible) {
			i++;
		} else if (!takes_part(solver, candidate)) {
			j++;
		} else if (settled == kind ||
			   (settled == PD_NONE &&
			    misfit_of(solver, candidate, kind) != PD_IMPOSSIBLE)) {
			kinds[candidate] = kind;
			paired++, i++, j++;
		} else {
			i += copies > candidates;
			j += copies <= candidates;
		}
	}
	return paired == PD_MIN(copies, candidates);
}

static bool same_kinds(const struct solver *solver, const uint32_t *a, const uint32_t *b)
{
	return !memcmp(a, b, solver->pairing->candidates * sizeof(*a));
}

/* The pairing that keeps the order of `ranks`, if there is exactly one. */
static struct pd_error *propose(struct solver *solver, const uint64_t *ranks, uint32_t *kinds,
				bool *ret_found)
{
	const struct pd_pairing *pairing = solver->pairing;
	*ret_found = false;
	if (!ranks)
		return NULL;
	for (uint32_t i = 0; i < pairing->candidates; i++)
		solver->sorted[i] = (struct pd_keyed){ ranks[i], i };
	if (!pd_sort_by_key(solver->sorted, pairing->candidates, sizeof(*solver->sorted)))
		return pd_no_memory();
	*ret_found =
		pair_in_order(solver, false, kinds) &&
		(pairing->first_input_wins || (pair_in_order(solver, true, solver->backwards) &&
					       same_kinds(solver, kinds, solver->backwards)));
	return NULL;
}

enum support {
	CONTRADICTED,
	NEUTRAL,
	CONFIRMED
};

/* Whether the candidates' code prefers what is proposed to every other way of pairing. */
static enum support support_of(const struct solver *solver, const uint32_t *kinds)
{
	uint32_t ties = 0;
	for (uint32_t candidate = 0; candidate < solver->pairing->candidates; candidate++) {
		bool is_tie = solver->choices[candidate] && kinds[candidate] == PD_NONE;
		for (uint32_t kind = 0;
		     kinds[candidate] != PD_NONE && kind < solver->pairing->kinds; kind++) {
			if (kind == kinds[candidate] || !is_choice(solver, candidate, kind))
				continue;
			const uint8_t proposed = misfit_of(solver, candidate, kinds[candidate]);
			if (misfit_of(solver, candidate, kind) < proposed)
				return CONTRADICTED;
			is_tie |= misfit_of(solver, candidate, kind) == proposed;
		}
		ties += is_tie;
	}
	/* With nothing to spare, any other way changes two candidates. */
	return ties <= (solver->open_copies == solver->open_candidates) ? CONFIRMED : NEUTRAL;
}

/*
 * A partial link can shuffle records and leaves no mark, so no order is proof by itself. It takes
 * two of three: the linker promises this order, the other order gives the same, the code prefers
 * it.
 */
static struct pd_error *pair_by_order(struct solver *solver, bool may_be_certain)
{
	const struct pd_pairing *pairing = solver->pairing;
	const bool by_input = pairing->order == PD_INPUT_ORDER;
	bool is_found, has_other_order;
	PD_TRY(propose(solver,
		       by_input && !pairing->first_input_wins ? pairing->input_rank
							      : pairing->address,
		       solver->proposal, &is_found));
	PD_TRY(propose(solver, by_input ? pairing->address : pairing->input_rank, solver->rival,
		       &has_other_order));
	if (!is_found && !has_other_order)
		return NULL;
	const uint32_t *kinds = is_found ? solver->proposal : solver->rival;
	const enum support support = support_of(solver, kinds);
	if (support == CONTRADICTED)
		return NULL;
	const bool is_promised =
		is_found && (pairing->first_input_wins ? by_input : pairing->order != PD_NO_ORDER);
	const bool orders_agree = is_found && has_other_order &&
				  solver->open_copies == solver->open_candidates &&
				  same_kinds(solver, solver->proposal, solver->rival);
	const bool is_certain =
		may_be_certain && is_promised + orders_agree + (support == CONFIRMED) >= 2;
	for (uint32_t i = 0; i < pairing->candidates; i++) {
		if (kinds[i] != PD_NONE && is_choice(solver, i, kinds[i]))
			pair(solver, i, kinds[i], is_certain ? PD_NO_REASON : PD_BY_ORDER);
	}
	return NULL;
}

static void pair_best_fits(struct solver *solver)
{
	const struct pd_pairing *pairing = solver->pairing;
	for (uint32_t candidate = 0; candidate < pairing->candidates; candidate++) {
		uint32_t best = PD_NONE;
		for (uint32_t kind = 0; kind < pairing->kinds; kind++) {
			if (!is_choice(solver, candidate, kind))
				continue;
			const int32_t worse = best == PD_NONE
						      ? -1
						      : misfit_of(solver, candidate, kind) -
								misfit_of(solver, candidate, best);
			if (worse < 0 || (!worse && pairing->reach[kind] > pairing->reach[best]))
				best = kind;
		}
		if (best != PD_NONE)
			pair(solver, candidate, best, PD_BY_SIZE);
	}
}

struct pd_error *pd_pair_copies(const struct pd_pairing *pairing, struct pd_pair *pairs)
{
	const size_t candidates = pairing->candidates;
	PD_SCOPED(solver) solver = {
		.pairing = pairing,
		.pairs = pairs,
		.kinds = pd_alloc_array(pairing->kinds, sizeof(*solver.kinds)),
		.choices = pd_alloc_array(candidates, sizeof(*solver.choices)),
		.sorted = pd_alloc_array(candidates, sizeof(*solver.sorted)),
		.proposal = pd_alloc_array(candidates, sizeof(*solver.proposal)),
		.rival = pd_alloc_array(candidates, sizeof(*solver.rival)),
		.backwards = pd_alloc_array(candidates, sizeof(*solver.backwards)),
	};
	if (!solver.kinds || !solver.choices || !solver.sorted || !solver.proposal ||
	    !solver.rival || !solver.backwards)
		return pd_no_memory();
	for (uint32_t i = 0; i < pairing->copies; i++)
		solver.kinds[pairing->kind_of[i]].left++;
	for (size_t i = 0; i < candidates; i++)
		pairs[i] = (struct pd_pair){ PD_NONE, PD_NO_REASON };

	const bool is_consistent = eliminate(&solver);
	for (size_t i = 0; !is_consistent && i < candidates; i++)
		pairs[i].reason = PD_BY_SIZE;
	if (solver.open_candidates) {
		PD_TRY(pair_by_order(&solver, is_consistent));
		pair_best_fits(&solver);
	}
	return NULL;
}
