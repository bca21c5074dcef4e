#include "probes/format/probe_encode.h"

#include <errno.h>

void pd_correct_count(struct pd_sink *sink, size_t offset, uint64_t declared, uint64_t written)
{
	uint8_t number[PD_LONGEST_LEB];
	const size_t old_size = (size_t)(pd_store_uleb(number, declared) - number);
	const size_t new_size = (size_t)(pd_store_uleb(number, written) - number);
	if (written > UINT32_MAX && !sink->error)
		sink->error = EOVERFLOW;
	if (sink->error || !pd_sink_room(sink, sizeof(number)))
		return;
	uint8_t *place = sink->data + offset;
	if (new_size != old_size)
		memmove(place + new_size, place + old_size, sink->size - offset - old_size);
	memcpy(place, number, new_size);
	sink->size = sink->size - old_size + new_size;
}
