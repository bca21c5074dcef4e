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
	pd_put_format(cells->sink, "  %s\t", ratio->name);
	if (ratio->unknown) {
		pd_put_styled(cells, PD_WARNING, "unknown");
		pd_put_char(cells->sink, '\t');
		pd_put_styled(cells, PD_FAINT, ratio->unknown);
	} else {
		pd_put_styled(cells, PD_BOLD, pd_ratio_percent(ratio).text);
		pd_put_format(cells->sink, "\t%s of %s", pd_grouped(ratio->numerator).text,
			      pd_grouped(ratio->denominator).text);
	}
	if (pd_ratio_note(ratio)) {
		pd_put(cells->sink, "\n    ");
		pd_put_styled(cells, PD_FAINT, pd_ratio_note(ratio));
	}
	pd_put_char(cells->sink, '\n');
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
