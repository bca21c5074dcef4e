#include "base/escape.h"

struct character {
	uint32_t code;
	size_t size; /* 0: not valid UTF-8 */
};

/* Decodes one UTF-8 character. mbrtowc would make the output depend on the locale. */
static struct character decode_utf8(struct pd_bytes text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t lead = text.data[0];
	if (lead < 0x80)
		return (struct character){ lead, 1 };
	const size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	if (lead < 0xc0 || lead > 0xf4 || size > text.size)
		return (struct character){ 0 };
	uint32_t code = lead & (0x7fu >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text.data[i] & 0xc0) != 0x80)
			return (struct character){ 0 };
		code = code << 6 | (text.data[i] & 0x3fu);
	}
	const bool valid = code >= smallest[size] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
	return (struct character){ code, valid ? size : 0 };
}

/* True for control characters, line separators and overrides of the writing direction. */
static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static const char *short_escape(uint32_t code, enum pd_escape style)
{
	const bool keeps_layout = style == PD_ESCAPE_CONTROLS;
	switch (code) {
	case '\t':
		return keeps_layout ? "\t" : "\\t";
	case '\n':
		return keeps_layout ? "\n" : "\\n";
	case '\r':
		return "\\r";
	case '\\':
		return keeps_layout ? NULL : "\\\\";
	case '`':
		return style == PD_ESCAPE_CODE_SPAN ? "\\x60" : NULL;
	case '"':
		return style == PD_ESCAPE_JSON ? "\\\"" : NULL;
	default:
		return NULL;
	}
}

/* Writes the first character and returns its size. */
static size_t put_character(struct pd_sink *sink, struct pd_bytes text, enum pd_escape style)
{
	const struct character character = decode_utf8(text);
	const size_t size = PD_MAX(character.size, 1);
	const char *escape = character.size ? short_escape(character.code, style) : NULL;
	if (escape) {
		pd_put(sink, escape);
	} else if (character.size && !is_unsafe(character.code)) {
		pd_put_data(sink, text.data, size);
	} else if (style == PD_ESCAPE_JSON) {
		pd_put(sink, "\\u");
		pd_put_hex_digits(sink, character.size ? character.code : 0xfffd, 4);
	} else {
		for (size_t i = 0; i < size; i++) {
			pd_put(sink, "\\x");
			pd_put_hex_digits(sink, text.data[i], 2);
		}
	}
	return size;
}

/* How many leading bytes are plain ASCII in every style. */
static size_t plain_prefix(struct pd_bytes text)
{
	typedef int8_t block __attribute__((vector_size(16)));
	size_t size = 0;
	for (block bytes; text.size - size >= sizeof(bytes); size += sizeof(bytes)) {
		memcpy(&bytes, text.data + size, sizeof(bytes));
		const block odd = (bytes < 0x20) | (bytes == 0x7f) | (bytes == '"') |
				  (bytes == '\\') | (bytes == '`');
		uint64_t halves[2];
		memcpy(halves, &odd, sizeof(halves));
		if (halves[0] | halves[1])
			break;
	}
	for (; size < text.size; size++) {
		const uint8_t byte = text.data[size];
		if (byte < 0x20 || byte >= 0x7f || byte == '"' || byte == '\\' || byte == '`')
			break;
	}
	return size;
}

void pd_put_escaped(struct pd_sink *sink, struct pd_bytes text, enum pd_escape style)
{
	while (text.size) {
		const size_t plain = style == PD_ESCAPE_NONE ? text.size : plain_prefix(text);
		pd_put_data(sink, text.data, plain);
		text = pd_bytes_skip(text, plain);
		if (text.size)
			text = pd_bytes_skip(text, put_character(sink, text, style));
	}
}
