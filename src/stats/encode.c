#include "stats/encode.h"

#include <inttypes.h>
#include <nettle/base64.h>
#include <stdio.h>

#include "base/store.h"

static void put_field(struct pd_sink *sink, struct pd_bytes field)
{
	uint8_t size[PD_LONGEST_LEB];
	pd_put_data(sink, size, (size_t)(pd_store_uleb(size, field.size) - size));
	pd_put_bytes(sink, field);
}

void pd_stat_encode(struct pd_sink *sink, const struct pd_stat_pair *pair)
{
	put_field(sink, pair->key);
	if (pair->stored.data) {
		put_field(sink, pair->stored);
		return;
	}
	char digits[21], text[BASE64_ENCODE_RAW_LENGTH(sizeof(digits))];
	const size_t count = (size_t)snprintf(digits, sizeof(digits), "%" PRIu64, pair->value);
	base64_encode_raw(text, count, (const uint8_t *)digits);
	put_field(sink,
		  (struct pd_bytes){ (const uint8_t *)text, BASE64_ENCODE_RAW_LENGTH(count) });
}
