#include "report/position.h"

static void put_fields(const struct pd_out *out, const struct pd_frame *frame, char separator)
{
	pd_put_text(out, frame->file);
	pd_put_char(out->sink, separator);
	pd_put_decimal(out->sink, frame->line);
	pd_put_char(out->sink, separator);
	pd_put_decimal(out->sink, frame->column);
}

void pd_put_position(const struct pd_out *out, const struct pd_frame *frame)
{
	if (!frame->line) {
		pd_put(out->sink, "(no location)");
		return;
	}
	pd_put(out->sink, frame->file.size ? "(" : "(?");
	put_fields(out, frame, ':');
	pd_put_char(out->sink, ')');
}

void pd_tsv_position(const struct pd_out *out, const struct pd_frame *frame)
{
	pd_put_char(out->sink, '\t');
	put_fields(out, frame, '\t');
}

void pd_json_position(struct pd_json *json, const struct pd_frame *frame)
{
	if (frame->file.size)
		pd_json_text(json, "source", frame->file);
	else
		pd_json_null(json, "source");
	pd_json_number_or_null(json, "line", frame->line || frame->file.size, frame->line);
	pd_json_number_or_null(json, "column", frame->line || frame->file.size, frame->column);
}
