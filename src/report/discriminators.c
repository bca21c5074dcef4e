#include "report/discriminators.h"

#include "probes/format/discriminator.h"
#include "report/output/figures.h"
#include "report/output/position.h"
#include "report/output/table.h"

static struct pd_discriminator decode(uint32_t value)
{
	struct pd_discriminator fields;
	pd_discriminator_decode(value, &fields);
	return fields;
}

static const char *call_kind(const struct pd_discriminator *fields)
{
	return fields->type == PD_DIRECT_CALL ? "direct" : "indirect";
}

static void put_decoded(const struct pd_out *out, uint32_t value)
{
	const struct pd_discriminator fields = decode(value);
	pd_say(out, "%u (0x%08x): " PD_CALL "%s call %u" PD_PLAIN ", factor %u%%, ", value, value,
	       call_kind(&fields), fields.index, fields.factor);
	if (fields.has_base)
		pd_put_labelled(out->sink, "base ", fields.base);
	else
		pd_put(out->sink, "no base");
	if (fields.attributes)
		pd_say(out, ", attributes %u", fields.attributes);
	pd_put_char(out->sink, '\n');
}

static void add_decoded(struct pd_row *row, uint32_t value)
{
	const struct pd_discriminator fields = decode(value);
	pd_field_number(row, "value", value);
	pd_field_number(row, "index", fields.index);
	pd_field_string(row, "type", pd_probe_type_name(fields.type));
	pd_field_number(row, "factor", fields.factor);
	pd_field_number(row, "attributes", fields.attributes);
	PD_FIELD_IF(fields.has_base, pd_field_number, row, "base", fields.base);
}

void pd_render_discriminator(const struct pd_out *out, uint32_t value, bool value_only)
{
	if (!pd_is_for_people(out)) {
		struct pd_row row = pd_row_begin(out, "discriminator");
		add_decoded(&row, value);
		pd_row_end(&row);
	} else if (value_only) {
		pd_say(out, "%u\n", value);
	} else {
		put_decoded(out, value);
	}
}

static void put_name_or_unknown(const struct pd_out *out, struct pd_bytes name)
{
	if (name.size)
		pd_put_name(out, name);
	else
		pd_put(out->sink, "(unknown function)");
}

static void put_mark(const struct pd_out *cells, const struct pd_elf *elf,
		     const struct pd_call_mark *mark, bool with_lines)
{
	const struct pd_discriminator fields = decode(mark->call.discriminator);
	pd_put_styled_address(cells, elf, mark->start);
	pd_put_char(cells->sink, '-');
	pd_put_styled_address(cells, elf, mark->end);
	pd_say(cells, "\t" PD_FAINT "0x%08x" PD_PLAIN "\t" PD_CALL "%s" PD_PLAIN "\t%u\t%u%%\t%s\t",
	       mark->call.discriminator, call_kind(&fields), fields.index, fields.factor,
	       fields.has_base ? pd_grouped(fields.base).text : "");
	put_name_or_unknown(cells, mark->call.function->name);
	if (mark->callee) {
		pd_say(cells, " " PD_FAINT "inlines" PD_PLAIN " ");
		put_name_or_unknown(cells, mark->callee->name);
	}
	if (fields.attributes)
		pd_say(cells, ", attributes %u", fields.attributes);
	if (with_lines) {
		pd_put(cells->sink, "  ");
		pd_put_position(cells, &mark->call);
	}
	pd_put_char(cells->sink, '\n');
}

/* The decoded value comes before the functions in tsv, and after them in JSON. */
static void put_mark_row(const struct pd_out *out, const struct pd_elf *elf,
			 const struct pd_call_mark *mark, bool with_lines)
{
	const struct pd_frame *call = &mark->call;
	struct pd_row row = pd_row_begin(out, "discriminator");
	pd_field_address(&row, "address", elf, mark->start);
	pd_field_address(&row, "end", elf, mark->end);
	if (row.is_tsv)
		add_decoded(&row, call->discriminator);
	pd_field_string(&row, "origin", mark->callee ? "inlined" : "row");
	if (!row.is_tsv)
		PD_FIELD_IF(call->function->name.size, pd_field_hex64, &row, "guid", mark->guid);
	pd_field_name(&row, "function", call->function->name);
	PD_FIELD_IF(mark->callee, pd_field_name, &row, "callee", mark->callee->name);
	if (!row.is_tsv) {
		add_decoded(&row, call->discriminator);
		if (with_lines)
			pd_fields_position(&row, call);
	}
	pd_field_file(&row);
	pd_row_end(&row);
}

void pd_render_call_marks(const struct pd_out *out, const struct pd_elf *elf,
			  const struct pd_call_marks *marks, bool with_lines)
{
	struct pd_table table = {
		.out = out,
		.align = "lllrrrl",
		.headings = "addresses\tvalue\tcall\tindex\tfactor\tbase\tfunction",
	};
	for (size_t i = 0; i < marks->count && !out->sink->error; i++) {
		if (pd_is_for_people(out))
			put_mark(pd_table_row(&table), elf, &marks->items[i], with_lines);
		else
			put_mark_row(out, elf, &marks->items[i], with_lines);
	}
	pd_table_end(&table);
}
