#include "report/ratios.h"

#include "report/output/row.h"

struct pd_figure pd_ratio_percent(const struct pd_ratio *ratio)
{
	return pd_percent(ratio->numerator, ratio->unknown ? 0 : ratio->denominator);
}

struct pd_table pd_ratio_table(const struct pd_out *out)
{
	return (struct pd_table){ .out = out, .align = "lrl", .title = "\n" };
}

void pd_add_ratio(struct pd_table *table, const struct pd_ratio *ratio)
{
	const struct pd_out *cells = pd_table_row(table);
	if (ratio->unknown)
		pd_say(cells,
		       "  %s\t" PD_WARNING "unknown" PD_PLAIN "\t" PD_FAINT "%s" PD_PLAIN "\n",
		       ratio->name, ratio->unknown);
	else
		pd_say(cells, "  %s\t" PD_BOLD "%s" PD_PLAIN "\t%s of %s\n", ratio->name,
		       pd_ratio_percent(ratio).text, pd_grouped(ratio->numerator).text,
		       pd_grouped(ratio->denominator).text);
	if (pd_ratio_note(ratio))
		pd_say(cells, "    " PD_FAINT "%s" PD_PLAIN "\n", pd_ratio_note(ratio));
}

void pd_put_ratio_row(const struct pd_out *out, const struct pd_ratio *ratio, size_t module)
{
	if (out->format != PD_JSON || !ratio->has_numerator)
		return;
	struct pd_row row = pd_row_begin(out, "ratio");
	pd_field_string(&row, "name", ratio->name);
	pd_field_number(&row, "numerator", ratio->numerator);
	PD_FIELD_IF(ratio->has_denominator, pd_field_number, &row, "denominator",
		    ratio->denominator);
	if (module)
		pd_field_number(&row, "module", module);
	if (pd_ratio_note(ratio))
		pd_field_string(&row, "note", pd_ratio_note(ratio));
	pd_row_end(&row);
}
