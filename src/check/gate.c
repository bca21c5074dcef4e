#include "check/gate.h"

/* With the two of a percentage, this many still fit in 128 bits. */
#define MOST_DIGITS 36

static const char *parse_threshold(struct pd_bytes text, struct pd_condition *condition)
{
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
		if (++digits > MOST_DIGITS)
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
		return "only a ratio takes %: stale-functions, stale-samples, stale-callsites, stale-callsite-samples, missing-functions, missing-samples or another that probedump(1) lists";
	return NULL;
}

/* Term by term as continued fractions, since the cross products may not fit. */
int pd_compare_fractions(pd_u128 a, pd_u128 b, pd_u128 c, pd_u128 d)
{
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
	if (sum->oddities)
		return (struct pd_ratio){ .unknown = "the key has a value that is not a number" };
	return (struct pd_ratio){ .numerator = sum->value, .has_numerator = true };
}

static struct pd_ratio measure(const struct pd_condition *condition,
			       const struct pd_evidence *evidence)
{
	if (pd_condition_uses_profile(condition, evidence->has_profile))
		return evidence->staleness
			       ? evidence->staleness->ratios[condition->loss]
			       : (struct pd_ratio){ .name = pd_loss_name(condition->loss),
						    .unknown = evidence->no_staleness };
	if (condition->stats_ratio == PD_RATIO_COUNT)
		return evidence->sums ? sum_of_key(evidence->sums, condition->metric)
				      : (struct pd_ratio){ .unknown = evidence->no_sums };
	return evidence->sums ? pd_stat_ratio(evidence->sums, condition->stats_ratio)
			      : (struct pd_ratio){ .name = pd_ratio_name(condition->stats_ratio),
						   .unknown = evidence->no_sums };
}

struct pd_outcome pd_condition_test(const struct pd_condition *condition,
				    const struct pd_evidence *evidence)
{
	struct pd_outcome outcome = {
		.condition = condition,
		.value = measure(condition, evidence),
		.is_from_profile = pd_condition_uses_profile(condition, evidence->has_profile),
	};
	if (outcome.value.unknown)
		return outcome;
	const int order = pd_compare_fractions(
		outcome.value.numerator, condition->is_percent ? outcome.value.denominator : 1,
		condition->limit, condition->scale);
	outcome.holds = condition->relation == PD_ABOVE	     ? order > 0
			: condition->relation == PD_AT_LEAST ? order >= 0
			: condition->relation == PD_BELOW    ? order < 0
							     : order <= 0;
	return outcome;
}
