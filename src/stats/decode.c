#include "stats/decode.h"

#include <nettle/base64.h>

#include "base/bounds.h"

/* Room for 20 digits and a few leading zeros. */
#define LONGEST_NUMBER 48

/* Decodes into `room`, which has BASE64_DECODE_LENGTH bytes. Empty if `stored` is not base64. */
static struct pd_bytes decode_base64(struct pd_bytes stored, uint8_t *room)
{
	size_t size = BASE64_DECODE_LENGTH(stored.size);
	struct base64_decode_ctx base64;
	base64_decode_init(&base64);
	const bool is_valid = base64_decode_update(&base64, &size, room, stored.size,
						   (const char *)stored.data) &&
			      base64_decode_final(&base64);
	return (struct pd_bytes){ room, is_valid ? size : 0 };
}

/* The six bits of a letter or a digit of base64. Any other byte gives bits that no number has. */
static uint32_t bits_of(uint8_t byte)
{
	if (byte >= 'A' && byte <= 'Z')
		return byte - 'A';
	if (byte >= 'a' && byte <= 'z')
		return byte - 'a' + 26u;
	return byte >= '0' && byte <= '9' ? byte - '0' + 52u : UINT32_MAX;
}

/*
 * Reads a value of up to 18 digits, exactly as clang writes it, in one step. With the general
 * decoder, the values would be a third of the work on a directory of files.
 */
static bool decode_short_number(struct pd_bytes stored, uint64_t *ret)
{
	if (!stored.size || stored.size % 4 || stored.size > 24)
		return false;
	uint64_t value = 0;
	for (size_t at = 0; at < stored.size; at += 4) {
		const uint8_t *group = stored.data + at;
		const uint32_t count = at + 4 < stored.size || group[3] != '=' ? 3
				       : group[2] != '='		       ? 2
									       : 1;
		uint32_t bits = bits_of(group[0]) << 18 | bits_of(group[1]) << 12 |
				(count > 1 ? bits_of(group[2]) << 6 : 0) |
				(count > 2 ? bits_of(group[3]) : 0);
		for (uint32_t i = 0; i < count; i++, bits = (bits & 0xffff) << 8) {
			const uint32_t digit = (bits >> 16) - '0';
			if (digit > 9)
				return false;
			value = 10 * value + digit;
		}
		if (bits)
			return false;
	}
	*ret = value;
	return true;
}

static bool decode_number(struct pd_bytes stored, uint64_t *ret)
{
	if (decode_short_number(stored, ret))
		return true;
	uint8_t digits[BASE64_DECODE_LENGTH(LONGEST_NUMBER)];
	return stored.size <= LONGEST_NUMBER &&
	       pd_parse_decimal(decode_base64(stored, digits), ret);
}

bool pd_stat_decode_label(struct pd_stat_pair *pair, struct pd_arena *arena)
{
	if (pair->is_number || !pair->stored.size)
		return true;
	uint8_t *room = pd_arena_alloc(arena, BASE64_DECODE_LENGTH(pair->stored.size));
	if (!room)
		return false;
	const struct pd_bytes text = decode_base64(pair->stored, room);
	if (text.size > 2 && text.data[0] == '"' && text.data[text.size - 1] == '"')
		pair->label = (struct pd_bytes){ text.data + 1, text.size - 2 };
	return true;
}

static struct pd_bytes read_field(struct pd_cursor *cur, const char *if_truncated)
{
	const uint64_t size = pd_cursor_uleb(cur);
	if (size > PD_MAX_NAME_BYTES && size <= pd_cursor_left(cur))
		pd_cursor_fail(cur, "a key or value is longer than the limit of 1 MiB");
	return pd_cursor_bytes(cur, size, if_truncated);
}

bool pd_stat_next(struct pd_cursor *cur, struct pd_stat_pair *ret)
{
	if (!pd_cursor_left(cur))
		return false;
	*ret = (struct pd_stat_pair){ 0 };
	ret->key = read_field(cur, "the key runs past the end of the section");
	ret->stored = read_field(cur, "the value runs past the end of the section");
	ret->is_number = decode_number(ret->stored, &ret->value);
	return !cur->why;
}
