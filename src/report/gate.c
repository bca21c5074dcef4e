#include "report/gate.h"

#include "report/ratios.h"

static void put_change(const struct pd_out *out, const struct pd_outcome *outcome)
{
	const pd_u128 now = outcome->value.numerator, before = outcome->before.numerator;
	if (outcome->condition->is_percent)
		pd_say(out, ", %s", pd_ratio_change(&outcome->value, &outcome->before).text);
	else if (now == before)
		pd_say(out, ", unchanged");
	else
		pd_say(out, ", %s %s from %s", now > before ? "up" : "down",
		       pd_grouped(now > before ? now - before : before - now).text,
		       pd_grouped(before).text);
}

static void put_sentence(const struct pd_out *out, const struct pd_outcome *outcome)
{
	const struct pd_ratio *value = &outcome->value;
	const struct pd_bytes condition = pd_bytes_of(outcome->condition->text);
	if (value->unknown) {
		pd_put_text(out, condition);
		pd_say(out, " cannot be tested: %s", value->unknown);
		return;
	}
	pd_put_text(out, outcome->condition->metric);
	if (outcome->condition->is_percent) {
		pd_say(out, " is %s (", pd_ratio_percent(value).text);
		pd_put_decimal128(out->sink, value->numerator);
		pd_say(out, "/");
		pd_put_decimal128(out->sink, value->denominator);
		pd_say(out, ")");
	} else {
		pd_say(out, " is %s", pd_grouped(value->numerator).text);
		if (value->has_denominator)
			pd_say(out, " (of %s)", pd_grouped(value->denominator).text);
	}
	if (outcome->renamed)
		pd_say(out, " with the %s of renamed functions", pd_grouped(outcome->renamed).text);
	if (outcome->condition->is_change)
		put_change(out, outcome);
	pd_say(out, ", %s the limit (", pd_outcome_fails(outcome) ? "past" : "within");
	pd_put_text(out, condition);
	pd_say(out, ")");
}

void pd_describe_outcome(struct pd_sink *sink, const struct pd_outcome *outcome)
{
	put_sentence(&(struct pd_out){ .sink = sink }, outcome);
}

static void put_text(const struct pd_out *out, const struct pd_outcome *outcome)
{
	const bool fails = pd_outcome_fails(outcome);
	pd_begin_item(out);
	pd_put_mark(out, !fails);
	if (out->format == PD_TEXT)
		pd_say(out, "%s" PD_PLAIN "  ", fails ? PD_BAD "FAIL" : PD_GOOD "pass");
	put_sentence(out, outcome);
	if (pd_ratio_note(&outcome->value))
		pd_say(out, "\n      " PD_FAINT "%s" PD_PLAIN, pd_ratio_note(&outcome->value));
	pd_say(out, "\n");
}

static void put_rows(const struct pd_out *out, const struct pd_outcome *outcome)
{
	const struct pd_ratio *value = &outcome->value;
	/*
	 * A ratio from a profile has been written already, by the report of --check-profile. With
	 * renamed functions, the value is no longer the ratio of that name.
	 */
	if (value->name && !outcome->is_from_profile && !outcome->renamed)
		pd_put_ratio_row(out, value, (struct pd_ratio_context){ 0 });
	struct pd_row row = pd_row_begin(out, "gate");
	pd_field_string(&row, "condition", outcome->condition->text);
	pd_field_text(&row, "metric", outcome->condition->metric);
	pd_field_string(&row, "source", outcome->is_from_profile ? "profile" : "stats");
	pd_field_bool(&row, "failed", pd_outcome_fails(outcome));
	PD_FIELD_IF(value->has_numerator, pd_field_number, &row, "value", value->numerator);
	PD_FIELD_IF(value->has_denominator, pd_field_number, &row, "denominator",
		    value->denominator);
	pd_field_string(&row, "unknown", value->unknown);
	pd_field_build_id(&row);
	if (outcome->condition->is_change)
		pd_field_ratio(&row, "baseline", &outcome->before);
	if (outcome->renamed)
		pd_field_number(&row, "renamed_samples", outcome->renamed);
	pd_row_end(&row);
}

void pd_render_outcome(const struct pd_out *out, const struct pd_outcome *outcome)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, outcome);
}
