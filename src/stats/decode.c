#include "stats/decode.h"

#include <nettle/base64.h>

#include "base/bounds.h"

/* Room for 20 digits and a few leading zeros. */
#define LONGEST_NUMBER 48

static bool decode_number(struct pd_bytes stored, uint64_t *ret)
{
	uint8_t digits[BASE64_DECODE_LENGTH(LONGEST_NUMBER)];
	size_t size = sizeof(digits);
	struct base64_decode_ctx base64;
	base64_decode_init(&base64);
	return stored.size <= LONGEST_NUMBER &&
	       base64_decode_update(&base64, &size, digits, stored.size,
				    (const char *)stored.data) &&
	       base64_decode_final(&base64) &&
	       pd_parse_decimal((struct pd_bytes){ digits, size }, ret);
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
	ret->key = read_field(cur, "the key runs past the end of the section");
	ret->stored = read_field(cur, "the value runs past the end of the section");
	ret->value = 0;
	ret->is_number = decode_number(ret->stored, &ret->value);
	return !cur->why;
}
