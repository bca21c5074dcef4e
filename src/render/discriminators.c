#include "render/discriminators.h"

#include "codec/discriminator.h"
#include "render/position.h"

static struct pd_discriminator fields_of(uint32_t value)
{
	struct pd_discriminator fields;
	pd_discriminator_decode(value, &fields);
	return fields;
}

static void json_fields(struct pd_json *json, uint32_t value)
{
	const struct pd_discriminator fields = fields_of(value);
	pd_json_number(json, "value", value);
	pd_json_number(json, "index", fields.index);
	pd_json_string(json, "type", pd_probe_type_name(fields.type));
	pd_json_number(json, "factor", fields.factor);
	pd_json_number(json, "attributes", fields.attributes);
	pd_json_number_or_null(json, "base", fields.has_base, fields.base);
}

static void tsv_fields(struct pd_sink *sink, uint32_t value)
{
	const struct pd_discriminator fields = fields_of(value);
	pd_put_decimal(sink, value);
	pd_put_labelled(sink, "\t", fields.index);
	pd_put_char(sink, '\t');
	pd_put(sink, pd_probe_type_name(fields.type));
	pd_put_labelled(sink, "\t", fields.factor);
	pd_put_labelled(sink, "\t", fields.attributes);
	pd_put_char(sink, '\t');
	if (fields.has_base)
		pd_put_decimal(sink, fields.base);
}

static void text_fields(const struct pd_out *out, uint32_t value)
{
	const struct pd_discriminator fields = fields_of(value);
	pd_put_style(out, PD_CALL);
	pd_put_labelled(out->sink,
			fields.type == PD_DIRECT_CALL ? "direct call " : "indirect call ",
			fields.index);
	pd_put_style(out, PD_PLAIN);
	pd_put_labelled(out->sink, ", factor ", fields.factor);
	pd_put_char(out->sink, '%');
	if (fields.has_base)
		pd_put_labelled(out->sink, ", base ", fields.base);
	else
		pd_put(out->sink, ", no base");
	if (fields.attributes)
		pd_put_labelled(out->sink, ", attributes ", fields.attributes);
}

void pd_render_discriminator(const struct pd_out *out, uint32_t value, bool value_only)
{
	if (out->format == PD_JSON) {
		struct pd_json json = pd_json_begin(out, "discriminator");
		json_fields(&json, value);
		pd_json_end(&json);
		return;
	}
	if (out->format == PD_TSV) {
		tsv_fields(out->sink, value);
	} else if (value_only) {
		pd_put_decimal(out->sink, value);
	} else {
		pd_put_format(out->sink, "%u (0x%08x): ", value, value);
		text_fields(out, value);
	}
	pd_put_char(out->sink, '\n');
}

static void json_function(struct pd_json *json, const char *key,
			  const struct pd_dwarf_function *function)
{
	if (function && function->name.size)
		pd_json_name(json, key, function->name);
	else
		pd_json_null(json, key);
}

static const char *origin_of(const struct pd_call_mark *mark)
{
	return mark->callee ? "inlined" : "row";
}

static void json_mark(const struct pd_out *out, const struct pd_elf *elf,
		      const struct pd_call_mark *mark, bool with_lines)
{
	struct pd_json json = pd_json_begin(out, "discriminator");
	pd_json_address(&json, "address", elf, mark->start);
	pd_json_address(&json, "end", elf, mark->end);
	pd_json_string(&json, "origin", origin_of(mark));
	if (mark->call.function->name.size)
		pd_json_hex64(&json, "guid", mark->guid);
	else
		pd_json_null(&json, "guid");
	json_function(&json, "function", mark->call.function);
	json_function(&json, "callee", mark->callee);
	json_fields(&json, mark->call.discriminator);
	if (with_lines)
		pd_json_position(&json, &mark->call);
	pd_json_end(&json);
}

static void tsv_mark(const struct pd_out *out, const struct pd_elf *elf,
		     const struct pd_call_mark *mark)
{
	pd_put_address(out, elf, mark->start);
	pd_put_char(out->sink, '\t');
	pd_put_address(out, elf, mark->end);
	pd_put_char(out->sink, '\t');
	tsv_fields(out->sink, mark->call.discriminator);
	pd_put_char(out->sink, '\t');
	pd_put(out->sink, origin_of(mark));
	pd_put_char(out->sink, '\t');
	pd_put_name(out, mark->call.function->name);
	pd_put_char(out->sink, '\t');
	if (mark->callee)
		pd_put_name(out, mark->callee->name);
	pd_tsv_end(out);
}

static void text_function(const struct pd_out *out, const struct pd_dwarf_function *function)
{
	pd_put_name(out, function->name.size ? function->name : pd_bytes_of("(unknown function)"));
}

static void text_mark(const struct pd_out *out, const struct pd_elf *elf,
		      const struct pd_call_mark *mark, bool with_lines)
{
	pd_put_style(out, PD_ADDRESS);
	pd_put_address(out, elf, mark->start);
	pd_put_char(out->sink, '-');
	pd_put_address(out, elf, mark->end);
	pd_put_style(out, PD_FAINT);
	pd_put(out->sink, "  0x");
	pd_put_hex_digits(out->sink, mark->call.discriminator, 8);
	pd_put_style(out, PD_PLAIN);
	pd_put(out->sink, "  ");
	text_fields(out, mark->call.discriminator);
	pd_put(out->sink, "  ");
	text_function(out, mark->call.function);
	if (mark->callee) {
		pd_put_styled(out, PD_FAINT, " inlines ");
		text_function(out, mark->callee);
	}
	if (with_lines) {
		pd_put(out->sink, "  ");
		pd_put_position(out, &mark->call);
	}
	pd_put_char(out->sink, '\n');
}

void pd_render_call_marks(const struct pd_out *out, const struct pd_elf *elf,
			  const struct pd_call_marks *marks, bool with_lines)
{
	for (size_t i = 0; i < marks->count && !out->sink->error; i++) {
		if (out->format == PD_JSON)
			json_mark(out, elf, &marks->items[i], with_lines);
		else if (out->format == PD_TSV)
			tsv_mark(out, elf, &marks->items[i]);
		else
			text_mark(out, elf, &marks->items[i], with_lines);
	}
}
