#include "base/bytes.h"

static bool is_space(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

int pd_bytes_compare(struct pd_bytes a, struct pd_bytes b)
{
	const size_t common = PD_MIN(a.size, b.size);
	const int order = common ? memcmp(a.data, b.data, common) : 0;
	return order ? order : PD_COMPARE(a.size, b.size);
}

struct pd_bytes pd_bytes_trim(struct pd_bytes text)
{
	while (text.size && is_space(text.data[0]))
		text = pd_bytes_skip(text, 1);
	while (text.size && is_space(text.data[text.size - 1]))
		text.size--;
	return text;
}

static bool cut_at(struct pd_bytes text, const uint8_t *found, size_t length,
		   struct pd_bytes *before, struct pd_bytes *after)
{
	const size_t at = found ? (size_t)(found - text.data) : text.size;
	*before = pd_bytes_head(text, at);
	*after = pd_bytes_skip(text, at + length);
	return found;
}

bool pd_bytes_cut(struct pd_bytes text, const char *separator, struct pd_bytes *before,
		  struct pd_bytes *after)
{
	const size_t length = strlen(separator);
	return cut_at(text, text.size ? memmem(text.data, text.size, separator, length) : NULL,
		      length, before, after);
}

bool pd_bytes_cut_last(struct pd_bytes text, char separator, struct pd_bytes *before,
		       struct pd_bytes *after)
{
	return cut_at(text, text.size ? memrchr(text.data, separator, text.size) : NULL, 1, before,
		      after);
}

struct pd_bytes pd_bytes_word(struct pd_bytes *text)
{
	size_t start = 0;
	while (start < text->size && is_space(text->data[start]))
		start++;
	size_t end = start;
	while (end < text->size && !is_space(text->data[end]))
		end++;
	const struct pd_bytes word = pd_bytes_skip(pd_bytes_head(*text, end), start);
	*text = pd_bytes_skip(*text, end);
	return word;
}

bool pd_parse_decimal(struct pd_bytes text, uint64_t *ret)
{
	uint64_t value = 0;
	for (size_t i = 0; i < text.size; i++) {
		const uint32_t digit = (uint32_t)text.data[i] - '0';
		if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*ret = value;
	return text.size;
}

static bool has_hex_prefix(struct pd_bytes text)
{
	return text.size >= 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x';
}

const uint8_t pd_hex_digits[256] = {
	['0'] = 1,  2,	3,  4,	5,  6,	7, 8, 9, 10, /* decimal */
	['A'] = 11, 12, 13, 14, 15, 16,		     /* upper case */
	['a'] = 11, 12, 13, 14, 15, 16,
};

bool pd_parse_hex(struct pd_bytes text, uint64_t *ret)
{
	if (has_hex_prefix(text))
		text = pd_bytes_skip(text, 2);
	uint64_t value;
	if (!text.size || pd_scan_hex(text, &value) != text.size)
		return false;
	*ret = value;
	return true;
}

bool pd_parse_number(struct pd_bytes text, uint64_t *ret)
{
	return has_hex_prefix(text) ? pd_parse_hex(text, ret) : pd_parse_decimal(text, ret);
}
