#include "report/template.h"

#include "report/table.h"

/* What names are looked up in, innermost first. */
struct scope {
	const struct pd_field *field;
	const struct scope *outer;
	bool is_first;
};

static const struct pd_field *member(const struct pd_field *object, struct pd_bytes name)
{
	if (!object || object->type != PD_FIELD_OBJECT)
		return NULL;
	pd_fields_each(field, object) {
		if (field->name[0] == (char)name.data[0] && pd_bytes_is(name, field->name))
			return field;
	}
	return NULL;
}

/* Takes the next name off `tag`, up to one of the template's operators. */
static struct pd_bytes take_name(const char **tag)
{
	const char *start = *tag;
	while (**tag == '_' || (**tag >= 'a' && **tag <= 'z'))
		++*tag;
	return (struct pd_bytes){ (const uint8_t *)start, (size_t)(*tag - start) };
}

static const struct pd_field *take_path(const struct scope *scope, const char **tag)
{
	if (**tag == '.') {
		++*tag;
		return scope->field;
	}
	const struct pd_bytes name = take_name(tag);
	const struct pd_field *field = NULL;
	for (; scope && !field; scope = scope->outer)
		field = member(scope->field, name);
	while (**tag == '.') {
		++*tag;
		field = member(field, take_name(tag));
	}
	return field && field->type != PD_FIELD_NULL ? field : NULL;
}

/* NULL if it is null or absent. */
static const struct pd_field *take_field(const struct scope *scope, const char **tag)
{
	const struct pd_field *field = take_path(scope, tag);
	while (**tag == '|') {
		++*tag;
		const struct pd_field *other = take_path(scope, tag);
		field = field ? field : other;
	}
	return field;
}

void pd_put_field(const struct pd_out *out, const struct pd_field *field)
{
	if (field->type == PD_FIELD_BOOL)
		pd_put(out->sink, field->number ? "true" : "false");
	else if (field->type == PD_FIELD_NUMBER && out->format == PD_TEXT)
		pd_put_grouped(out->sink, field->number);
	else if (field->type == PD_FIELD_NUMBER && field->number <= UINT64_MAX)
		pd_put_decimal(out->sink, (uint64_t)field->number);
	else if (field->type == PD_FIELD_NUMBER)
		pd_put_decimal128(out->sink, field->number);
	else if (field->type == PD_FIELD_HEX64)
		pd_put_hex64(out->sink, (uint64_t)field->number);
	else if (field->type == PD_FIELD_ADDRESS)
		pd_put_address(out, field->elf, (uint64_t)field->number);
	else if (field->type == PD_FIELD_TEXT)
		pd_put_text(out, field->text);
	else if (field->type == PD_FIELD_NAME)
		pd_put_name(out, field->text);
}

static void put_style_tag(const struct pd_out *out, const char *tag)
{
	static const char *const names[] = {
		[PD_PLAIN] = "plain",	  [PD_BOLD] = "bold", [PD_FAINT] = "faint",
		[PD_ADDRESS] = "address", [PD_CALL] = "call", [PD_GOOD] = "good",
		[PD_WARNING] = "warning", [PD_BAD] = "bad",
	};
	const struct pd_bytes name = take_name(&tag);
	for (enum pd_style style = 0; out->color && style < PD_COUNT(names); style++) {
		if (pd_bytes_is(name, names[style]))
			pd_put_style(out, style);
	}
}

static void put_value_tag(const struct pd_out *out, const struct scope *scope, const char *tag)
{
	const struct pd_field *field = take_field(scope, &tag);
	if (!field)
		return;
	if (field->style != PD_PLAIN)
		pd_put_style(out, field->style);
	if (*tag == '}') {
		pd_put_field(out, field);
	} else if (*tag++ == '/') {
		const struct pd_field *whole = take_field(scope, &tag);
		if (whole && whole->number)
			pd_put_percent(out->sink, field->number, whole->number);
	} else if (!strncmp(tag, "s}", 2)) {
		pd_put(out->sink, field->number == 1 ? "" : "s");
	} else if (!strncmp(tag, "hex8}", 5)) {
		pd_put(out->sink, "0x");
		pd_put_hex_digits(out->sink, (uint64_t)field->number, 8);
	} else {
		pd_put_decimal128(out->sink, field->number);
	}
	if (field->style != PD_PLAIN)
		pd_put_style(out, PD_PLAIN);
}

static bool opens_section(char sign)
{
	return sign == '#' || sign == '?' || sign == '^' || sign == '+';
}

/* What follows the {/} that ends the section whose inside starts at `text`. */
static const char *skip_section(const char *text)
{
	for (size_t depth = 1; *text; text++) {
		if (*text != '{')
			continue;
		depth += opens_section(text[1]);
		if (text[1] == '/' && !--depth)
			return text + strlen("{/}");
	}
	return text;
}

static const char *put_part(const struct pd_out *out, const struct scope *scope, const char *text);

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own template
static const char *put_section(const struct pd_out *out, const struct scope *scope, const char *tag,
			       const char *inside)
{
	const char sign = *tag++;
	if (sign == '+')
		return scope->is_first ? skip_section(inside) : put_part(out, scope, inside);
	const struct pd_field *field = take_field(scope, &tag);
	const bool is_known = field && (field->type != PD_FIELD_LIST || field->size > 1);
	const bool is_set = is_known && (field->type > PD_FIELD_NUMBER || field->number);
	if (sign == '?' ? !is_known : is_set == (sign == '^'))
		return skip_section(inside);
	if (sign != '#')
		return put_part(out, scope, inside);
	if (field->type != PD_FIELD_LIST)
		return put_part(out, &(struct scope){ field, scope, scope->is_first }, inside);
	const char *after = inside;
	pd_fields_each(item, field)
		after = put_part(out, &(struct scope){ item, scope, item == field + 1 }, inside);
	return after;
}

/* Up to the end of the template or of the section. Returns what follows. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as our own template
static const char *put_part(const struct pd_out *out, const struct scope *scope, const char *text)
{
	for (;;) {
		const char *brace = strchrnul(text, '{');
		pd_put_data(out->sink, text, (size_t)(brace - text));
		if (!*brace)
			return brace;
		const char *tag = brace + 1;
		text = strchr(tag, '}') + 1;
		if (*tag == '/')
			return text;
		if (opens_section(*tag))
			text = put_section(out, scope, tag, text);
		else if (*tag == ':')
			put_style_tag(out, tag + 1);
		else
			put_value_tag(out, scope, tag);
	}
}

void pd_put_template(const struct pd_out *out, const char *template, const struct pd_field *row)
{
	put_part(out, &(struct scope){ row, NULL, true }, template);
}
