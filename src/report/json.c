#include "report/json.h"

struct pd_json pd_json_begin(const struct pd_out *out, const char *kind)
{
	struct pd_json json = { out, false };
	pd_json_open(&json, NULL, '{');
	pd_json_string(&json, "kind", kind);
	pd_json_string(&json, "file", out->file);
	return json;
}

void pd_json_end(struct pd_json *json)
{
	pd_put(json->out->sink, "}\n");
}

static void put_key(struct pd_json *json, const char *key)
{
	struct pd_sink *sink = json->out->sink;
	if (json->needs_comma)
		pd_put_char(sink, ',');
	json->needs_comma = true;
	if (!key)
		return;
	pd_put_char(sink, '"');
	pd_put(sink, key);
	pd_put(sink, "\":");
}

void pd_json_begin_string(struct pd_json *json, const char *key)
{
	put_key(json, key);
	pd_put_char(json->out->sink, '"');
}

void pd_json_end_string(struct pd_json *json)
{
	pd_put_char(json->out->sink, '"');
}

void pd_json_text(struct pd_json *json, const char *key, struct pd_bytes text)
{
	pd_json_begin_string(json, key);
	pd_put_text(json->out, text);
	pd_json_end_string(json);
}

void pd_json_string(struct pd_json *json, const char *key, const char *text)
{
	if (text)
		pd_json_text(json, key, pd_bytes_of(text));
	else
		pd_json_null(json, key);
}

void pd_json_name(struct pd_json *json, const char *key, struct pd_bytes name)
{
	pd_json_begin_string(json, key);
	pd_put_name(json->out, name);
	pd_json_end_string(json);
}

void pd_json_number(struct pd_json *json, const char *key, pd_u128 value)
{
	put_key(json, key);
	if (value <= UINT64_MAX)
		pd_put_decimal(json->out->sink, (uint64_t)value);
	else
		pd_put_decimal128(json->out->sink, value);
}

void pd_json_number_or_null(struct pd_json *json, const char *key, bool is_known, pd_u128 value)
{
	if (is_known)
		pd_json_number(json, key, value);
	else
		pd_json_null(json, key);
}

void pd_json_bool(struct pd_json *json, const char *key, bool value)
{
	put_key(json, key);
	pd_put(json->out->sink, value ? "true" : "false");
}

void pd_json_null(struct pd_json *json, const char *key)
{
	put_key(json, key);
	pd_put(json->out->sink, "null");
}

void pd_json_hex64(struct pd_json *json, const char *key, uint64_t value)
{
	pd_json_begin_string(json, key);
	pd_put_hex64(json->out->sink, value);
	pd_json_end_string(json);
}

void pd_json_address(struct pd_json *json, const char *key, const struct pd_elf *elf,
		     uint64_t address)
{
	pd_json_begin_string(json, key);
	pd_put_address(json->out, elf, address);
	pd_json_end_string(json);
}

void pd_json_open(struct pd_json *json, const char *key, char bracket)
{
	put_key(json, key);
	pd_put_char(json->out->sink, bracket);
	json->needs_comma = false;
}

void pd_json_close(struct pd_json *json, char bracket)
{
	pd_put_char(json->out->sink, bracket);
	json->needs_comma = true;
}
