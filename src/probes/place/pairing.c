/*
 * Pairs copies with candidates in three passes, from proof to guess. A copy or a candidate is open
 * while it has no partner and could still get one.
 *
 *   1. Elimination makes the pairs that are forced, round after round. These are exact.
 *   2. What is left is paired in the order of the records, which is exact if two pieces of
 *      evidence support it, and otherwise a guess (PD_BY_ORDER).
 *   3. Each candidate that is still open takes the kind that fits it best (PD_BY_SIZE).
 *
 * In this table of mismatches, with one copy of each kind, A can only be f1's. That leaves B for
 * f2, although it fits f1 better:
 *
 *         A            B
 *   f1    2            0
 *   f2    impossible   1
 */
#include "probes/place/pairing.h"

#include <assert.h>

#include "base/sort.h"
#include "base/vec.h"

/*
 * A round of elimination reads the whole table and may settle just one pair. So it stops after
 * MIN_ROUNDS, plus as many rounds as it takes to read FREE_CELLS entries.
 */
#define MIN_ROUNDS 8
#define FREE_CELLS (1u << 20)

struct kind {
	uint32_t left;	    /* copies that are not paired yet */
	uint32_t fits;	    /* how many open candidates it could belong to */
	uint32_t only_kind; /* how many of those no other kind could belong to */
	bool is_possible;   /* it fitted some candidate at the start */
};

struct solver {
	const struct pd_pairing *pairing;
	struct pd_pair *pairs;
	struct kind *kinds;
	uint32_t *choices; /* for each candidate, how many kinds it could still get */
	uint32_t open_copies, open_candidates;
	struct pd_keyed *sorted; /* the candidates, in the order that is being tried */
	/*
	 * Proposals, each a kind for every candidate: by the order that the linker promises, by
	 * the other order, and scratch space for pairing from the back. They are one allocation.
	 */
	uint32_t *promised, *other, *backwards;
};

static void solver_deinit(struct solver *solver)
{
	free(solver->kinds);
	free(solver->choices);
	free(solver->sorted);
	free(solver->promised);
}

/* The candidate's mismatches, one for each kind. */
static const uint8_t *row_of(const struct solver *solver, uint32_t candidate)
{
	return solver->pairing->mismatches + (size_t)candidate * solver->pairing->kinds;
}

/* Whether the candidate could still get a copy of this kind. */
static bool is_choice(const struct solver *solver, uint32_t candidate, uint32_t kind)
{
	return solver->pairs[candidate].kind == PD_NONE && solver->kinds[kind].left &&
	       row_of(solver, candidate)[kind] != PD_IMPOSSIBLE;
}

/* Brings the counts in `kinds`, `choices` and `open_*` up to date. */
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
	assert(is_choice(solver, candidate, kind));
	solver->pairs[candidate] = (struct pd_pair){ kind, reason };
	solver->kinds[kind].left--;
}

/*
 * Whether all the kind's possible candidates are at one address, as functions that the linker
 * folded are. The choice between them then makes no difference.
 */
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

/*
 * One round of elimination. True if it made a pair. If copies do not outnumber candidates, every
 * copy must have a candidate, so a kind with just enough candidates takes them all. If candidates
 * do not outnumber copies, every candidate must have a copy, so one with a single choice takes
 * that.
 */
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

/*
 * Pass 1. It assumes that the smaller side can be paired completely. It returns false if that
 * proves wrong, and its pairs are then only guesses.
 */
static bool eliminate(struct solver *solver)
{
	const uint64_t cells = (uint64_t)solver->pairing->kinds * solver->pairing->candidates;
	const uint64_t rounds = MIN_ROUNDS + FREE_CELLS / (cells + 1);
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

/* False for a candidate that no copy can belong to. */
static bool takes_part(const struct solver *solver, uint32_t candidate)
{
	return solver->choices[candidate] || solver->pairs[candidate].kind != PD_NONE;
}

/*
 * Walks the copies in section order and the candidates in `sorted` order side by side, from the
 * front or from the back. Where two do not fit, it skips one on the side that has more. Writes a
 * kind for each candidate, and returns whether the smaller side was paired completely.
 */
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
		} else if (settled == kind || (settled == PD_NONE &&
					       row_of(solver, candidate)[kind] != PD_IMPOSSIBLE)) {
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

/*
 * Finds the pairing in which the copies follow the order of `ranks`, which may be NULL. It is the
 * only such pairing if walking from the front and from the back give the same.
 */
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

/*
 * What the table of mismatches says of a proposal: CONTRADICTED if some candidate fits another kind
 * better, and CONFIRMED if every other pairing fits worse.
 */
static enum support support_of(const struct solver *solver, const uint32_t *kinds)
{
	uint32_t ties = 0;
	for (uint32_t candidate = 0; candidate < solver->pairing->candidates; candidate++) {
		bool is_tie = solver->choices[candidate] && kinds[candidate] == PD_NONE;
		for (uint32_t kind = 0;
		     kinds[candidate] != PD_NONE && kind < solver->pairing->kinds; kind++) {
			if (kind == kinds[candidate] || !is_choice(solver, candidate, kind))
				continue;
			const uint8_t *row = row_of(solver, candidate);
			if (row[kind] < row[kinds[candidate]])
				return CONTRADICTED;
			is_tie |= row[kind] == row[kinds[candidate]];
		}
		ties += is_tie;
	}
	/* If both sides are equally many, another pairing changes two, so one tie is harmless. */
	return ties <= (solver->open_copies == solver->open_candidates) ? CONFIRMED : NEUTRAL;
}

/*
 * Pass 2. A partial link can shuffle records and leaves no mark, so no order is proof by itself.
 * The result is exact if two of these hold: the linker promises this order, address order and input
 * order give the same pairs, and the code confirms them.
 */
static struct pd_error *pair_by_order(struct solver *solver, bool may_be_certain)
{
	const struct pd_pairing *pairing = solver->pairing;
	const bool by_input = pairing->order == PD_INPUT_ORDER;
	bool has_promised, has_other;
	PD_TRY(propose(solver,
		       by_input && !pairing->first_input_wins ? pairing->input_rank
							      : pairing->address,
		       solver->promised, &has_promised));
	PD_TRY(propose(solver, by_input ? pairing->address : pairing->input_rank, solver->other,
		       &has_other));
	if (!has_promised && !has_other)
		return NULL;
	const uint32_t *kinds = has_promised ? solver->promised : solver->other;
	const enum support support = support_of(solver, kinds);
	if (support == CONTRADICTED)
		return NULL;
	const bool is_promised =
		has_promised &&
		(pairing->first_input_wins ? by_input : pairing->order != PD_NO_ORDER);
	const bool orders_agree = has_promised && has_other &&
				  solver->open_copies == solver->open_candidates &&
				  same_kinds(solver, solver->promised, solver->other);
	const bool is_certain =
		may_be_certain && is_promised + orders_agree + (support == CONFIRMED) >= 2;
	for (uint32_t i = 0; i < pairing->candidates; i++) {
		if (kinds[i] != PD_NONE && is_choice(solver, i, kinds[i]))
			pair(solver, i, kinds[i], is_certain ? PD_NO_REASON : PD_BY_ORDER);
	}
	return NULL;
}

/* Pass 3. Of kinds that fit equally well, the one that fills more of the function wins. */
static void pair_best_fits(struct solver *solver)
{
	const struct pd_pairing *pairing = solver->pairing;
	for (uint32_t candidate = 0; candidate < pairing->candidates; candidate++) {
		const uint8_t *row = row_of(solver, candidate);
		uint32_t best = PD_NONE;
		for (uint32_t kind = 0; kind < pairing->kinds; kind++) {
			if (!is_choice(solver, candidate, kind))
				continue;
			if (best == PD_NONE || row[kind] < row[best] ||
			    (row[kind] == row[best] &&
			     pairing->min_size[kind] > pairing->min_size[best]))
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
		.promised = pd_alloc_array(3 * candidates, sizeof(*solver.promised)),
	};
	if (!solver.kinds || !solver.choices || !solver.sorted || !solver.promised)
		return pd_no_memory();
	solver.other = solver.promised + candidates;
	solver.backwards = solver.other + candidates;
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
