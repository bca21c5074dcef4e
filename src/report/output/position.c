#include "report/output/position.h"

#include "base/paths.h"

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

static struct pd_bytes shown_path(const struct pd_out *out, const struct pd_frame *position)
{
	if (out->format != PD_MARKDOWN || !position->folder)
		return position->file;
	const size_t shared = pd_shared_directories(position->file, pd_bytes_of(position->folder));
	struct pd_bytes path = pd_bytes_skip(position->file, shared ? shared + 1 : 0);
	while (pd_bytes_starts(path, "./") || pd_bytes_starts(path, "../"))
		path = pd_bytes_skip(path, path.data[1] == '/' ? 2 : 3);
	return path.size ? path : position->file;
}

void pd_put_source_file(const struct pd_out *out, const struct pd_frame *position)
{
	pd_put_text(out, shown_path(out, position));
}

void pd_put_source_line(const struct pd_out *out, const struct pd_frame *position)
{
	if (!position->line)
		return;
	/* They are joined first, so that Markdown gets one code span. */
	PD_SCOPED(pd_sink) place = { 0 };
	pd_put_bytes(&place, shown_path(out, position));
	pd_put_labelled(&place, ":", position->line);
	if (place.error)
		out->sink->error = place.error;
	pd_put(out->sink, out->format == PD_MARKDOWN ? " at " : "  ");
	pd_put_style(out, PD_FAINT);
	pd_put_text(out, pd_sink_bytes(&place));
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
