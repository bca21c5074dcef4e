#include "stats/encode.h"

#include <nettle/base64.h>

#include "base/store.h"

static void put_size(struct pd_sink *sink, size_t size)
{
	uint8_t bytes[PD_LONGEST_LEB];
	pd_put_data(sink, bytes, (size_t)(pd_store_uleb(bytes, size) - bytes));
}

static void put_field(struct pd_sink *sink, struct pd_bytes field)
{
	put_size(sink, field.size);
	pd_put_bytes(sink, field);
}

void pd_stat_encode(struct pd_sink *sink, const struct pd_stat_pair *pair)
{
	put_field(sink, pair->key);
	if (pair->stored.data) {
		put_field(sink, pair->stored);
		return;
	}
	PD_SCOPED(pd_sink) text = { 0 };
	if (pair->label.size) {
		pd_put_char(&text, '"');
		pd_put_bytes(&text, pair->label);
		pd_put_char(&text, '"');
	} else {
		pd_put_decimal(&text, pair->value);
	}
	if (text.error)
		sink->error = text.error;
	const size_t size = BASE64_ENCODE_RAW_LENGTH(text.size);
	put_size(sink, size);
	uint8_t *room = pd_sink_room(sink, size);
	if (!room)
		return;
	base64_encode_raw((char *)room, text.size, text.data);
	sink->size += size;
}
