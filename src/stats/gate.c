#include "stats/gate.h"

#include <assert.h>

#include "base/bounds.h"

static const char *parse_threshold(struct pd_bytes text, struct pd_condition *condition)
{
	condition->is_negative = pd_bytes_starts(text, "-");
	condition->is_change = condition->is_negative || pd_bytes_starts(text, "+");
	text = pd_bytes_skip(text, condition->is_change);
	condition->is_percent = text.size && text.data[text.size - 1] == '%';
	text = pd_bytes_trim(pd_bytes_head(text, text.size - condition->is_percent));
	condition->scale = condition->is_percent ? 100 : 1;
	size_t digits = 0;
	bool has_point = false;
	for (size_t i = 0; i < text.size; i++) {
		const uint8_t digit = (uint8_t)(text.data[i] - '0');
		if (text.data[i] == '.' && !has_point) {
			has_point = true;
			continue;
		}
		if (digit > 9)
			return "the threshold must be a decimal number such as 3 or 2.5%";
		if (++digits > PD_MAX_THRESHOLD_DIGITS)
			return "the threshold has more than 36 digits";
		condition->limit = condition->limit * 10 + digit;
		condition->scale *= has_point ? 10 : 1;
	}
	if (!digits)
		return "the threshold is missing; write METRIC>N or METRIC>N%";
	if (!condition->is_percent && condition->limit % condition->scale)
		return "without % the threshold is a count, so it must be whole; for a share, write 5% and not 0.05";
	return NULL;
}

static void find_metric(struct pd_condition *condition)
{
	while (condition->stats_ratio < PD_RATIO_COUNT &&
	       !pd_bytes_is(condition->metric, pd_ratio_name(condition->stats_ratio)))
		condition->stats_ratio++;
	while (condition->loss < PD_LOSS_COUNT &&
	       !pd_bytes_is(condition->metric, pd_loss_name(condition->loss)))
		condition->loss++;
}

const char *pd_condition_parse(const char *text, struct pd_condition *ret)
{
	const char *sign = strpbrk(text, "<>");
	if (!sign)
		return "there is no <, <=, > or >=; quote the condition, or the shell takes it for a redirection";
	const bool or_equal = sign[1] == '=';
	*ret = (struct pd_condition){
		.text = text,
		.metric = pd_bytes_trim(pd_bytes_head(pd_bytes_of(text), (size_t)(sign - text))),
		.relation = *sign == '>' ? (or_equal ? PD_AT_LEAST : PD_ABOVE)
					 : (or_equal ? PD_AT_MOST : PD_BELOW),
	};
	if (!ret->metric.size)
		return "the metric is missing; write METRIC>N or METRIC>N%";
	if (ret->metric.data[ret->metric.size - 1] == '=')
		return "write <= or >=, with the = last";
	const char *why = parse_threshold(pd_bytes_trim(pd_bytes_of(sign + 1 + or_equal)), ret);
	if (why)
		return why;
	find_metric(ret);
	if (ret->is_percent && ret->stats_ratio == PD_RATIO_COUNT && ret->loss == PD_LOSS_COUNT)
		return "only a ratio takes %: stale-functions, stale-samples, stale-callsites, stale-callsite-samples, missing-functions, missing-samples or another that probedump-check(1) lists";
	return NULL;
}

/*
 * The cross products may not fit in 128 bits, so the fractions are compared as continued fractions:
 * first their whole parts, then the reciprocals of what remains.
 */
int pd_compare_fractions(pd_u128 a, pd_u128 b, pd_u128 c, pd_u128 d)
{
	assert(b && d);
	for (;;) {
		if (a / b != c / d)
			return PD_COMPARE(a / b, c / d);
		const pd_u128 left = a % b, right = c % d;
		if (!left || !right)
			return PD_COMPARE(left, right);
		/* left/b < right/d exactly when d/right < b/left. */
		a = d;
		c = b;
		b = right;
		d = left;
	}
}

static struct pd_ratio sum_of_key(const struct pd_stat_sums *sums, struct pd_bytes key)
{
	const struct pd_stat_sum *sum = pd_stat_sums_find(sums, key);
	if (!sum)
		return (struct pd_ratio){
			.unknown =
				"no ratio and no key of .llvm_stats has this name; --stats lists them"
		};
	if (sum->non_numbers)
		return (struct pd_ratio){ .unknown = "the key has a value that is not a number" };
	return (struct pd_ratio){ .numerator = sum->value, .has_numerator = true };
}

struct pd_ratio pd_condition_measure(const struct pd_condition *condition,
				     const struct pd_stat_sums *sums)
{
	if (condition->stats_ratio != PD_RATIO_COUNT)
		return pd_reported_ratio(sums, condition->stats_ratio);
	return condition->loss != PD_LOSS_COUNT ? pd_stored_ratio(sums, condition->loss)
						: sum_of_key(sums, condition->metric);
}

static struct pd_ratio measure(const struct pd_condition *condition,
			       const struct pd_gate_inputs *inputs)
{
	if (pd_condition_uses_profile(condition, inputs->has_profile))
		return inputs->losses ? inputs->losses[condition->loss]
				      : (struct pd_ratio){ .name = pd_loss_name(condition->loss),
							   .unknown = inputs->no_losses };
	if (inputs->sums)
		return pd_condition_measure(condition, inputs->sums);
	struct pd_ratio absent = { .unknown = inputs->no_sums };
	if (condition->stats_ratio != PD_RATIO_COUNT)
		absent.name = pd_ratio_name(condition->stats_ratio);
	else if (condition->loss != PD_LOSS_COUNT)
		absent.name = pd_loss_name(condition->loss);
	return absent;
}

/*
 * How many of the present profile's samples make up the share that was missing in the baseline.
 * JSON may have been written with a profile of another size. If that cannot be told, it is none.
 */
static pd_u128 missing_before(const struct pd_ratio *now, const struct pd_ratio *before)
{
	pd_u128 product;
	if (before->unknown || !before->denominator ||
	    __builtin_mul_overflow(before->numerator, now->denominator, &product))
		return 0;
	return product / before->denominator;
}

/*
 * Cuts `renamed` down to what was renamed since the baseline, so that an old rename does not count
 * as a rise. The baseline does not say which of its samples were renamed. But a renamed function is
 * also a missing one, so the new renames are at most the rise of the missing samples.
 */
static struct pd_fraction renamed_since(const struct pd_gate_inputs *inputs, bool is_from_profile,
					struct pd_fraction renamed)
{
	const struct pd_ratio now =
		is_from_profile ? inputs->losses[PD_LOSS_MISSING_SAMPLES]
				: pd_stored_ratio(inputs->sums, PD_LOSS_MISSING_SAMPLES);
	const struct pd_ratio before =
		pd_baseline_value(inputs->baseline, pd_bytes_of(now.name), is_from_profile);
	const pd_u128 rise = now.numerator - PD_MIN(now.numerator, missing_before(&now, &before));
	return (struct pd_fraction){ PD_MIN(renamed.part, rise), PD_MIN(renamed.whole, rise) };
}

/*
 * Clang counts stale samples only in the functions that it finds by name, so a build whose hot
 * functions were all renamed would pass. Where a check of the profile found those, they count too.
 */
static void count_renamed(struct pd_outcome *outcome, const struct pd_gate_inputs *inputs)
{
	struct pd_ratio *value = &outcome->value;
	if (!value->has_numerator || !value->has_denominator)
		return;
	struct pd_fraction renamed = inputs->renamed;
	if (!outcome->is_from_profile) {
		renamed = pd_stored_renamed(inputs->sums);
		if (!renamed.part)
			return;
		/* Clang's total has the records that it recovered, which would count twice. */
		const struct pd_ratio found = pd_stored_ratio(inputs->sums, PD_LOSS_STALE_SAMPLES);
		if (found.has_numerator && !outcome->condition->is_change)
			*value = found;
	}
	if (outcome->condition->is_change && inputs->baseline)
		renamed = renamed_since(inputs, outcome->is_from_profile, renamed);
	outcome->renamed = renamed.part;
	value->numerator += renamed.part;
	value->denominator += renamed.whole;
	if (value->denominator)
		value->unknown = NULL;
}

/* `order` is the sign of the value less the threshold. */
static bool holds_at(const struct pd_condition *condition, int order)
{
	return condition->relation == PD_ABOVE	    ? order > 0
	       : condition->relation == PD_AT_LEAST ? order >= 0
	       : condition->relation == PD_BELOW    ? order < 0
						    : order <= 0;
}

static bool holds_for(const struct pd_condition *condition, const struct pd_ratio *value)
{
	assert(!value->unknown && condition->scale);
	return holds_at(condition,
			pd_compare_fractions(value->numerator,
					     condition->is_percent ? value->denominator : 1,
					     condition->limit, condition->scale));
}

/*
 * Compares the change with the threshold. To keep every term positive, the threshold's size is
 * added to the baseline's value if it is a rise, and to the new value if it is a fall.
 */
static void test_change(const struct pd_baseline_file *baseline, struct pd_outcome *outcome)
{
	const struct pd_condition *condition = outcome->condition;
	outcome->before =
		baseline ? pd_baseline_value(baseline, condition->metric, outcome->is_from_profile)
			 : (struct pd_ratio){ .unknown = "there is no baseline" };
	if (!outcome->value.unknown)
		outcome->value.unknown = outcome->before.unknown;
	if (outcome->value.unknown)
		return;
	const struct pd_ratio *low = condition->is_negative ? &outcome->value : &outcome->before;
	const struct pd_ratio *high = condition->is_negative ? &outcome->before : &outcome->value;
	const pd_u128 whole = condition->is_percent ? low->denominator : 1;
	pd_u128 part, added, sum, denominator;
	if (!whole || __builtin_mul_overflow(low->numerator, condition->scale, &part) ||
	    __builtin_mul_overflow(condition->limit, whole, &added) ||
	    __builtin_add_overflow(part, added, &sum) ||
	    __builtin_mul_overflow(whole, condition->scale, &denominator) ||
	    (condition->is_percent && !high->denominator)) {
		outcome->value.unknown =
			"its numbers cannot be compared exactly; give the threshold fewer digits";
		return;
	}
	const int order = pd_compare_fractions(
		high->numerator, condition->is_percent ? high->denominator : 1, sum, denominator);
	outcome->holds = holds_at(condition, condition->is_negative ? -order : order);
}

struct pd_outcome pd_condition_test(const struct pd_condition *condition,
				    const struct pd_gate_inputs *inputs)
{
	struct pd_outcome outcome = {
		.condition = condition,
		.value = measure(condition, inputs),
		.is_from_profile = pd_condition_uses_profile(condition, inputs->has_profile),
	};
	if (condition->loss == PD_LOSS_STALE_SAMPLES)
		count_renamed(&outcome, inputs);
	if (condition->is_change)
		test_change(inputs->baseline, &outcome);
	else
		outcome.holds = !outcome.value.unknown && holds_for(condition, &outcome.value);
	return outcome;
}
