#include "report/ratios.h"

#include <stdio.h>

#include "stats/gate.h"

struct pd_ratio pd_ratio_before(const struct pd_ratio *ratio, struct pd_ratio_context context)
{
	return pd_baseline_value(context.baseline, pd_bytes_of(ratio->name),
				 context.is_from_profile);
}

struct pd_figure pd_ratio_percent(const struct pd_ratio *ratio)
{
	return pd_percent(ratio->numerator, ratio->unknown ? 0 : ratio->denominator);
}

static int compare(const struct pd_ratio *a, const struct pd_ratio *b)
{
	return pd_compare_fractions(a->numerator, a->denominator, b->numerator, b->denominator);
}

static double percent_of(const struct pd_ratio *ratio)
{
	return 100 * (double)ratio->numerator / (double)ratio->denominator;
}

struct pd_figure pd_ratio_change(const struct pd_ratio *now, const struct pd_ratio *before)
{
	struct pd_figure figure = { "unchanged" };
	const int order = compare(now, before);
	const double points = order * (percent_of(now) - percent_of(before));
	if (order)
		snprintf(figure.text, sizeof(figure.text), "%s %s%.1f points from %.24s",
			 order > 0 ? "up" : "down", points < 0.05 ? "<" : "", PD_MAX(points, 0.1),
			 pd_ratio_percent(before).text);
	return figure;
}

void pd_say_change(const struct pd_out *out, const struct pd_ratio *ratio,
		   struct pd_ratio_context context)
{
	if (!context.baseline || ratio->unknown)
		return;
	const struct pd_ratio before = pd_ratio_before(ratio, context);
	if (before.unknown)
		return;
	if (compare(ratio, &before))
		pd_say(out, ", %s in the baseline", pd_ratio_change(ratio, &before).text);
	else
		pd_say(out, ", as in the baseline");
}

void pd_put_change(const struct pd_out *cells, const struct pd_ratio *now,
		   const struct pd_ratio *before)
{
	if (before->unknown)
		pd_say(cells, PD_FAINT "%s" PD_PLAIN, before->unknown);
	else if (!now->unknown)
		pd_say(cells, "%s%s" PD_PLAIN, compare(now, before) ? "" : PD_FAINT,
		       pd_ratio_change(now, before).text);
}

struct pd_table pd_ratio_table(const struct pd_out *out, struct pd_ratio_context context)
{
	struct pd_table table = { .out = out,
				  .align = context.baseline ? "lrll" : "lrl",
				  .title = "\n" };
	if (out->format == PD_MARKDOWN)
		table.headings = context.baseline ? "ratio\tshare\tcount\tagainst the baseline"
						  : "ratio\tshare\tcount";
	return table;
}

void pd_add_ratio(struct pd_table *table, const struct pd_ratio *ratio,
		  struct pd_ratio_context context)
{
	const struct pd_out *cells = pd_table_row(table);
	if (ratio->unknown) {
		pd_say(cells,
		       "  %s\t" PD_WARNING "unknown" PD_PLAIN "\t" PD_FAINT "%s" PD_PLAIN "\n",
		       ratio->name, ratio->unknown);
		return;
	}
	pd_say(cells, "  %s\t" PD_BOLD "%s" PD_PLAIN "\t%s of %s", ratio->name,
	       pd_ratio_percent(ratio).text, pd_grouped(ratio->numerator).text,
	       pd_grouped(ratio->denominator).text);
	if (context.baseline) {
		const struct pd_ratio before = pd_ratio_before(ratio, context);
		pd_say(cells, "\t");
		pd_put_change(cells, ratio, &before);
	}
	pd_say(cells, "\n");
	if (pd_ratio_note(ratio))
		pd_say(cells, "    " PD_FAINT "%s" PD_PLAIN "\n", pd_ratio_note(ratio));
}

static void add_terms(struct pd_row *row, const struct pd_ratio *ratio)
{
	pd_field_number(row, "numerator", ratio->numerator);
	PD_FIELD_IF(ratio->has_denominator, pd_field_number, row, "denominator",
		    ratio->denominator);
}

void pd_field_ratio(struct pd_row *row, const char *key, const struct pd_ratio *ratio)
{
	if (ratio->unknown) {
		pd_field_null(row, key);
		return;
	}
	pd_field_begin_object(row, key);
	add_terms(row, ratio);
	pd_field_end_object(row);
}

void pd_put_ratio_row(const struct pd_out *out, const struct pd_ratio *ratio,
		      struct pd_ratio_context context)
{
	if (out->format != PD_JSON || !ratio->has_numerator)
		return;
	struct pd_row row = pd_row_begin(out, "ratio");
	pd_field_string(&row, "name", ratio->name);
	add_terms(&row, ratio);
	if (context.module)
		pd_field_number(&row, "module", context.module);
	if (pd_ratio_note(ratio))
		pd_field_string(&row, "note", pd_ratio_note(ratio));
	pd_field_string(&row, "source", context.is_from_profile ? "profile" : "stats");
	pd_field_build_id(&row);
	if (context.baseline) {
		const struct pd_ratio before = pd_ratio_before(ratio, context);
		pd_field_ratio(&row, "baseline", &before);
	}
	pd_row_end(&row);
}
