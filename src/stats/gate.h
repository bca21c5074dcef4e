/*
 * The gate: the conditions of --fail-if, such as "stale-samples>5%", and whether they hold. A
 * condition tests a ratio of .llvm_stats, the sum of one of its keys, or a ratio that the caller
 * has measured by checking a profile. The arithmetic is exact: nothing is rounded.
 */
#pragma once
#include "stats/baseline.h"
#include "stats/check.h"

enum pd_relation {
	PD_ABOVE,
	PD_AT_LEAST,
	PD_BELOW,
	PD_AT_MOST
};

struct pd_condition {
	const char *text; /* as typed; borrowed */
	struct pd_bytes metric;
	enum pd_relation relation;
	pd_u128 limit, scale; /* the threshold is limit / scale: 2.5% is 25 / 1000 */
	bool is_percent;
	/* The threshold has a sign, so it limits the change from the baseline: >+2% or <-2%. */
	bool is_change, is_negative;
	enum pd_ratio_id stats_ratio; /* PD_RATIO_COUNT if .llvm_stats gives no such ratio */
	enum pd_loss_id loss;	      /* PD_LOSS_COUNT if checking a profile gives none */
};

/** Parses a condition. Returns NULL, or static text that says what is wrong with `text`. */
PD_MUST_USE const char *pd_condition_parse(const char *text, struct pd_condition *ret);

/** What conditions are tested on. Where `sums` or `losses` is NULL, its `no_` text says why. */
struct pd_gate_inputs {
	const struct pd_stat_sums *sums;
	const struct pd_ratio *losses; /* indexed by enum pd_loss_id */
	struct pd_fraction renamed;    /* with `losses`; see struct pd_check_counts */
	const char *no_sums, *no_losses;
	/* A profile was given. It then supplies the metrics that both sources have. */
	bool has_profile;
	const struct pd_baseline_file *baseline; /* or NULL */
};

static inline bool pd_condition_uses_profile(const struct pd_condition *condition, bool has_profile)
{
	return has_profile && condition->loss != PD_LOSS_COUNT;
}

/** The condition's metric, as .llvm_stats has it. */
struct pd_ratio pd_condition_measure(const struct pd_condition *condition,
				     const struct pd_stat_sums *sums);

struct pd_outcome {
	const struct pd_condition *condition;
	/*
	 * What was measured. For the sum of a key, only the numerator is set. If it is `unknown`,
	 * the gate fails.
	 */
	struct pd_ratio value;
	struct pd_ratio before; /* the same in the baseline, for a condition on a change */
	pd_u128 renamed;	/* of stale-samples: how many in `value` are of renamed functions */
	bool is_from_profile;
	bool holds;
};

struct pd_outcome pd_condition_test(const struct pd_condition *condition,
				    const struct pd_gate_inputs *inputs);

static inline bool pd_outcome_fails(const struct pd_outcome *outcome)
{
	return outcome->holds || outcome->value.unknown;
}

/** The sign of a/b - c/d. Neither b nor d is 0. */
int pd_compare_fractions(pd_u128 a, pd_u128 b, pd_u128 c, pd_u128 d);
