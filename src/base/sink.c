#include "base/sink.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vec.h"

#define FILE_BATCH ((size_t)128 << 10)

int pd_write_all(int fd, struct pd_bytes bytes)
{
	while (bytes.size) {
		const ssize_t written = write(fd, bytes.data, bytes.size);
		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? errno : ENOSPC;
		bytes = pd_bytes_skip(bytes, (size_t)written);
	}
	return 0;
}

static int drain_to_fd(void *context, struct pd_bytes bytes)
{
	return pd_write_all((int)(intptr_t)context, bytes);
}

struct pd_sink pd_sink_to_fd(int fd)
{
	return (struct pd_sink){
		.drain = drain_to_fd,
		.context = (void *)(intptr_t)fd, // NOLINT(performance-no-int-to-ptr)
		.batch = FILE_BATCH,
	};
}

int pd_sink_flush(struct pd_sink *sink)
{
	if (!sink->drain)
		return sink->error;
	if (sink->size && !sink->error)
		sink->error = sink->drain(sink->context, pd_sink_bytes(sink));
	sink->size = 0;
	return sink->error;
}

void pd_sink_deinit(struct pd_sink *sink)
{
	free(sink->data);
	sink->data = NULL;
	sink->size = sink->capacity = 0;
}

bool pd_sink_make_room(struct pd_sink *sink, size_t size)
{
	if (sink->drain && sink->size + size >= sink->batch)
		pd_sink_flush(sink);
	if (!sink->error && size >= sink->capacity - sink->size &&
	    !pd_vec_grow(&sink->data, &sink->capacity, sink->size, PD_MAX(size + 1, 256), 1))
		sink->error = ENOMEM;
	return !sink->error;
}

void pd_sink_put_slowly(struct pd_sink *sink, const void *data, size_t size)
{
	if (!size)
		return;
	if (sink->drain && size >= sink->batch / 2) {
		if (!pd_sink_flush(sink))
			sink->error = sink->drain(sink->context, (struct pd_bytes){ data, size });
	} else if (pd_sink_make_room(sink, size)) {
		memcpy(sink->data + sink->size, data, size);
		sink->size += size;
	}
}

void pd_put_spaces(struct pd_sink *sink, size_t count)
{
	uint8_t *room = pd_sink_room(sink, count);
	if (!room)
		return;
	memset(room, ' ', count);
	sink->size += count;
}

uint32_t pd_decimal_width(pd_u128 value)
{
	uint32_t width = 1;
	for (; value > UINT64_MAX; value /= 10)
		width++;
	for (uint64_t rest = (uint64_t)value; rest >= 10; rest /= 10)
		width++;
	return width;
}

void pd_put_long_decimal(struct pd_sink *sink, uint64_t value)
{
	uint8_t *room = pd_sink_room(sink, 20);
	if (!room)
		return;
	const uint32_t width = pd_decimal_width(value);
	for (uint32_t i = width; i--; value /= 10)
		room[i] = (uint8_t)('0' + value % 10);
	sink->size += width;
}

void pd_put_decimal128(struct pd_sink *sink, pd_u128 value)
{
	char digits[39];
	size_t start = sizeof(digits);
	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	pd_put_data(sink, digits + start, sizeof(digits) - start);
}

/* Eight hexadecimal digits as one word to store: each nibble is spread to a byte and made ASCII. */
static uint64_t hex_of(uint32_t half)
{
	uint64_t nibbles = half;
	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
	const uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
	return htobe64(nibbles + 0x3030303030303030 + letters * ('a' - '0' - 10));
}

void pd_put_hex_digits(struct pd_sink *sink, uint64_t value, uint32_t digits)
{
	uint8_t *room = pd_sink_room(sink, 16);
	if (!room)
		return;
	digits = PD_MIN(PD_MAX(digits, pd_hex_width(value)), 16);
	value <<= 64 - 4 * digits;
	const uint64_t text[2] = { hex_of((uint32_t)(value >> 32)), hex_of((uint32_t)value) };
	memcpy(room, text, sizeof(text));
	sink->size += digits;
}

void pd_put_hex_bytes(struct pd_sink *sink, struct pd_bytes bytes)
{
	uint8_t *room = pd_sink_room(sink, 3 * bytes.size);
	if (!room || !bytes.size)
		return;
	for (size_t i = 0; i < bytes.size; i++, room += 3) {
		const uint64_t text = hex_of((uint32_t)bytes.data[i] << 24);
		memcpy(room, &text, 2);
		room[2] = ' ';
	}
	sink->size += 3 * bytes.size - 1;
}

void pd_put_vformat(struct pd_sink *sink, const char *format, va_list arguments)
{
	char *text;
	const int length = vasprintf(&text, format, arguments);
	if (length < 0) {
		sink->error = ENOMEM;
		return;
	}
	pd_put_data(sink, text, (size_t)length);
	free(text);
}

void pd_put_format(struct pd_sink *sink, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	pd_put_vformat(sink, format, arguments);
	va_end(arguments);
}
