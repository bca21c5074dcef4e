#include "report/output/position.h"

void pd_put_position(const struct pd_out *out, const struct pd_frame *position)
{
	if (!position->line) {
		pd_put(out->sink, "(no location)");
		return;
	}
	pd_put(out->sink, position->file.size ? "(" : "(?");
	pd_put_text(out, position->file);
	pd_put_labelled(out->sink, ":", position->line);
	pd_put_labelled(out->sink, ":", position->column);
	pd_put_char(out->sink, ')');
}

void pd_put_source_line(const struct pd_out *out, const struct pd_frame *position)
{
	if (!position->line)
		return;
	pd_put(out->sink, "  ");
	pd_put_style(out, PD_FAINT);
	pd_put_text(out, position->file);
	pd_put_labelled(out->sink, ":", position->line);
	pd_put_style(out, PD_PLAIN);
}

void pd_fields_position(struct pd_row *row, const struct pd_frame *position)
{
	const bool is_known = position->line || position->file.size;
	PD_FIELD_IF(position->file.size, pd_field_text, row, "source", position->file);
	PD_FIELD_IF(is_known, pd_field_number, row, "line", position->line);
	PD_FIELD_IF(is_known, pd_field_number, row, "column", position->column);
}

void pd_fields_source_line(struct pd_row *row, const struct pd_frame *position)
{
	pd_fields_position(row,
			   &(struct pd_frame){ .file = position->file, .line = position->line });
}
