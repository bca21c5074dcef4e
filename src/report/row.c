#include "report/row.h"

#include <errno.h>

#include "report/json.h"
#include "report/table.h"
#include "report/template.h"

/* A long table is printed in parts, each under its headings, so that it is not held whole. */
#define ROWS_PER_TABLE 4096

static void add(struct pd_report *report, struct pd_field field)
{
	field.parent = report->open;
	field.size = 1;
	field.is_hidden = report->hides;
	if (report->fields.count == PD_NONE || !pd_vec_push(&report->fields, field)) {
		report->out->sink->error = ENOMEM;
		return;
	}
	report->last = (uint32_t)report->fields.count - 1;
}

/* NULL once anything has failed, since the field may be missing. */
static struct pd_field *field_at(struct pd_report *report, uint32_t index)
{
	return report->out->sink->error ? NULL : &report->fields.items[index];
}

void pd_field_null(struct pd_report *report, const char *name)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_NULL });
}

void pd_field_bool(struct pd_report *report, const char *name, bool value)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_BOOL, .number = value });
}

void pd_field_number(struct pd_report *report, const char *name, pd_u128 value)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_NUMBER, .number = value });
}

void pd_field_hex64(struct pd_report *report, const char *name, uint64_t value)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_HEX64, .number = value });
}

void pd_field_address(struct pd_report *report, const char *name, const struct pd_elf *elf,
		      uint64_t address)
{
	add(report, (struct pd_field){ .name = name,
				       .type = PD_FIELD_ADDRESS,
				       .style = PD_ADDRESS,
				       .number = address,
				       .elf = elf });
}

void pd_field_text(struct pd_report *report, const char *name, struct pd_bytes text)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_TEXT, .text = text });
}

void pd_field_string(struct pd_report *report, const char *name, const char *text)
{
	if (text)
		pd_field_text(report, name, pd_bytes_of(text));
	else
		pd_field_null(report, name);
}

void pd_field_name(struct pd_report *report, const char *name, struct pd_bytes linkage_name)
{
	add(report, (struct pd_field){ .name = name,
				       .type = linkage_name.size ? PD_FIELD_NAME : PD_FIELD_NULL,
				       .text = linkage_name });
}

void pd_field_object(struct pd_report *report, const char *name)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_OBJECT });
	report->open = report->last;
}

void pd_field_list(struct pd_report *report, const char *name)
{
	add(report, (struct pd_field){ .name = name, .type = PD_FIELD_LIST });
	report->open = report->last;
}

void pd_field_close(struct pd_report *report)
{
	struct pd_field *holder = field_at(report, report->open);
	if (!holder)
		return;
	holder->size = (uint32_t)report->fields.count - report->open;
	report->hides = holder->is_hidden;
	report->open = holder->parent;
}

void pd_field_known_if(struct pd_report *report, bool is_known)
{
	struct pd_field *field = field_at(report, report->last);
	if (field && !is_known)
		field->type = PD_FIELD_NULL;
}

void pd_field_style(struct pd_report *report, enum pd_style style)
{
	struct pd_field *field = field_at(report, report->last);
	if (field)
		field->style = style;
}

void pd_fields_function(struct pd_report *report, uint64_t guid, struct pd_bytes linkage_name)
{
	pd_field_hex64(report, "guid", guid);
	pd_field_name(report, "function", linkage_name);
}

void pd_fields_position(struct pd_report *report, struct pd_bytes source, uint32_t line,
			uint32_t column)
{
	pd_field_text(report, "source", source);
	pd_field_known_if(report, source.size);
	pd_field_number(report, "line", line);
	pd_field_known_if(report, line || source.size);
	pd_field_number(report, "column", column);
	pd_field_known_if(report, line || source.size);
}

void pd_row_hide_rest(struct pd_report *report)
{
	report->hides = true;
}

bool pd_report_shows(const struct pd_report *report, const struct pd_layout *layout)
{
	const bool shows[PD_FORMATS] = {
		[PD_TEXT] = layout->text,
		[PD_TSV] = layout->tsv || layout->tsv_lists_fields,
		[PD_JSON] = layout->kind,
	};
	return shows[report->out->format];
}

void pd_row_begin(struct pd_report *report, const struct pd_layout *layout)
{
	report->layout = layout;
	report->fields.count = report->open = 0;
	report->hides = false;
	pd_field_object(report, NULL);
	pd_field_string(report, "kind", layout->kind);
	pd_field_string(report, "file", report->out->file);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own rows
static void put_json_field(struct pd_json *json, const struct pd_field *field)
{
	const bool is_list = field->type == PD_FIELD_LIST;
	if (field->type == PD_FIELD_NULL) {
		pd_json_null(json, field->name);
	} else if (field->type == PD_FIELD_BOOL) {
		pd_json_bool(json, field->name, field->number);
	} else if (field->type == PD_FIELD_NUMBER) {
		pd_json_number(json, field->name, field->number);
	} else if (is_list || field->type == PD_FIELD_OBJECT) {
		pd_json_open(json, field->name, is_list ? '[' : '{');
		pd_fields_each(inner, field) {
			if (!inner->is_hidden)
				put_json_field(json, inner);
		}
		pd_json_close(json, is_list ? ']' : '}');
	} else {
		pd_json_begin_string(json, field->name);
		pd_put_field(json->out, field);
		pd_json_end_string(json);
	}
}

static void put_json(struct pd_report *report, const struct pd_field *row)
{
	put_json_field(&(struct pd_json){ report->out, false }, row);
	pd_put_char(report->out->sink, '\n');
}

static void put_tsv(struct pd_report *report, const struct pd_field *row)
{
	const struct pd_out *out = report->out;
	if (report->layout->tsv)
		pd_put_template(out, report->layout->tsv, row);
	if (!report->layout->tsv_lists_fields)
		return;
	pd_fields_each(field, row) {
		if (field->is_hidden || field <= row + 2) /* "kind" and "file" */
			continue;
		pd_put_format(out->sink, "%s\t", field->name);
		pd_put_field(out, field);
		pd_tsv_end(out);
	}
}

static void put_table(struct pd_report *report)
{
	if (report->table.error)
		report->out->sink->error = report->table.error;
	else if (report->table.size)
		pd_put_table(report->out->sink, pd_sink_bytes(&report->table),
			     report->group->align);
	report->table.size = 0;
}

static void end_group(struct pd_report *report)
{
	const struct pd_layout *group = report->group;
	put_table(report);
	if (group && group->most_rows && report->group_rows > group->most_rows)
		pd_put_format(report->out->sink, "  and %zu more, which --format=json lists\n",
			      report->group_rows - group->most_rows);
	report->group = NULL;
	report->group_rows = 0;
}

static void put_text(struct pd_report *report, const struct pd_field *row)
{
	const struct pd_layout *layout = report->layout;
	if (layout != report->group) {
		end_group(report);
		report->group = layout;
		if (layout->title)
			pd_put_template(report->out, layout->title, row);
	}
	const size_t number = report->group_rows++;
	if (layout->most_rows && number >= layout->most_rows)
		return;
	struct pd_out out = *report->out;
	out.sink = layout->align ? &report->table : out.sink;
	if (layout->align && number && number % ROWS_PER_TABLE == 0)
		put_table(report);
	if (layout->headings && (!number || (layout->align && !report->table.size))) {
		pd_put_styled(&out, PD_BOLD, layout->headings);
		pd_put_char(out.sink, '\n');
	}
	pd_put_template(&out, layout->text, row);
}

void pd_row_end(struct pd_report *report)
{
	static void (*const put[PD_FORMATS])(struct pd_report *, const struct pd_field *) = {
		[PD_TEXT] = put_text, [PD_TSV] = put_tsv, [PD_JSON] = put_json
	};
	pd_field_close(report);
	if (pd_report_shows(report, report->layout) && !report->out->sink->error)
		put[report->out->format](report, report->fields.items);
}

void pd_report_say(struct pd_report *report, const char *format, ...)
{
	if (report->out->format != PD_TEXT)
		return;
	end_group(report);
	va_list arguments;
	va_start(arguments, format);
	pd_put_vformat(report->out->sink, format, arguments);
	va_end(arguments);
}

void pd_report_deinit(struct pd_report *report)
{
	end_group(report);
	pd_vec_free(&report->fields);
	pd_sink_deinit(&report->table);
}
