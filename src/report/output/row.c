#include "report/output/row.h"

#include <assert.h>

struct pd_row pd_row_begin(const struct pd_out *out, const char *kind)
{
	struct pd_row row = { .out = out, .is_tsv = out->format != PD_JSON };
	if (!row.is_tsv) {
		pd_field_begin_object(&row, NULL);
		pd_field_string(&row, "kind", kind);
		pd_field_string(&row, "file", out->file);
	}
	return row;
}

void pd_row_end(struct pd_row *row)
{
	if (!row->is_tsv)
		pd_field_end_object(row);
	pd_put_char(row->out->sink, '\n');
}

PD_INLINE void begin_field(struct pd_row *row, const char *key)
{
	struct pd_sink *sink = row->out->sink;
	if (row->needs_separator)
		pd_put_char(sink, row->is_tsv ? '\t' : ',');
	row->needs_separator = true;
	if (row->is_tsv || !key)
		return;
	pd_put_char(sink, '"');
	pd_put(sink, key);
	pd_put(sink, "\":");
}

void pd_field_begin_string(struct pd_row *row, const char *key)
{
	begin_field(row, key);
	if (!row->is_tsv)
		pd_put_char(row->out->sink, '"');
}

void pd_field_end_string(struct pd_row *row)
{
	if (!row->is_tsv)
		pd_put_char(row->out->sink, '"');
}

void pd_field_file(struct pd_row *row)
{
	if (row->is_tsv)
		pd_field_string(row, "file", row->out->file);
}

void pd_field_build_id(struct pd_row *row)
{
	const struct pd_bytes id = row->out->build_id;
	if (row->is_tsv)
		return;
	if (!id.size) {
		pd_field_null(row, "build_id");
		return;
	}
	pd_field_begin_string(row, "build_id");
	for (size_t i = 0; i < id.size; i++)
		pd_put_hex_digits(row->out->sink, id.data[i], 2);
	pd_field_end_string(row);
}

void pd_field_null(struct pd_row *row, const char *key)
{
	begin_field(row, key);
	if (!row->is_tsv)
		pd_put(row->out->sink, "null");
}

void pd_field_bool(struct pd_row *row, const char *key, bool value)
{
	begin_field(row, key);
	pd_put(row->out->sink, value ? "true" : "false");
}

void pd_field_number(struct pd_row *row, const char *key, pd_u128 value)
{
	begin_field(row, key);
	if (value <= UINT64_MAX)
		pd_put_decimal(row->out->sink, (uint64_t)value);
	else
		pd_put_decimal128(row->out->sink, value);
}

void pd_field_hex64(struct pd_row *row, const char *key, uint64_t value)
{
	pd_field_begin_string(row, key);
	pd_put_hex64(row->out->sink, value);
	pd_field_end_string(row);
}

void pd_field_address(struct pd_row *row, const char *key, const struct pd_elf *elf,
		      uint64_t address)
{
	pd_field_begin_string(row, key);
	pd_put_address(row->out, elf, address);
	pd_field_end_string(row);
}

void pd_field_text(struct pd_row *row, const char *key, struct pd_bytes text)
{
	pd_field_begin_string(row, key);
	/* A spreadsheet, and --stats-from, would take this quote for the start of a quoted cell. */
	if (row->is_tsv && pd_bytes_starts(text, "\"")) {
		pd_put(row->out->sink, "\\x22");
		text = pd_bytes_skip(text, 1);
	}
	pd_put_text(row->out, text);
	pd_field_end_string(row);
}

void pd_field_string(struct pd_row *row, const char *key, const char *text)
{
	PD_FIELD_IF(text, pd_field_text, row, key, pd_bytes_of(text));
}

void pd_field_name(struct pd_row *row, const char *key, struct pd_bytes name)
{
	if (!name.size) {
		pd_field_null(row, key);
		return;
	}
	pd_field_begin_string(row, key);
	pd_put_name(row->out, name);
	pd_field_end_string(row);
}

void pd_fields_function(struct pd_row *row, uint64_t guid, struct pd_bytes name)
{
	pd_field_hex64(row, "guid", guid);
	pd_field_name(row, "function", name);
}

static void begin_nested(struct pd_row *row, const char *key, char bracket)
{
	assert(!row->is_tsv);
	begin_field(row, key);
	pd_put_char(row->out->sink, bracket);
	row->needs_separator = false;
}

static void end_nested(struct pd_row *row, char bracket)
{
	pd_put_char(row->out->sink, bracket);
	row->needs_separator = true;
}

void pd_field_begin_list(struct pd_row *row, const char *key)
{
	begin_nested(row, key, '[');
}

void pd_field_end_list(struct pd_row *row)
{
	end_nested(row, ']');
}

void pd_field_begin_object(struct pd_row *row, const char *key)
{
	begin_nested(row, key, '{');
}

void pd_field_end_object(struct pd_row *row)
{
	end_nested(row, '}');
}
