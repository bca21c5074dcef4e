/*
 * The one buffered writer, for text and for encoded bytes. Zero-initialised, it grows in memory;
 * with `drain` set, it hands its bytes on whenever `batch` of them have accumulated. The first
 * failure is kept in `error` and later bytes are dropped, so test once at the end.
 */
#pragma once
#include <stdarg.h>

#include "base/bytes.h"

struct pd_sink {
	uint8_t *data;
	size_t size, capacity;
	/* Writes out all the bytes and returns 0, or returns an errno value. */
	int (*drain)(void *context, struct pd_bytes bytes);
	void *context;
	size_t batch;
	int error;
};

/** Writes all the bytes, without a buffer. Returns 0 or an errno value. */
int pd_write_all(int fd, struct pd_bytes bytes);

/** A sink that writes to `fd`, which stays the caller's. */
struct pd_sink pd_sink_to_fd(int fd);
/** Passes the buffered bytes to `drain`, if there is one. Returns `error`. */
int pd_sink_flush(struct pd_sink *sink);
/** Frees the buffer without flushing. */
void pd_sink_deinit(struct pd_sink *sink);

/** The bytes of a sink without a `drain`. They stay valid until the next write. */
static inline struct pd_bytes pd_sink_bytes(const struct pd_sink *sink)
{
	return (struct pd_bytes){ sink->data, sink->size };
}

/* The slow paths of the inline functions below. */
bool pd_sink_make_room(struct pd_sink *sink, size_t size);
void pd_sink_put_slowly(struct pd_sink *sink, const void *data, size_t size);

/**
 * Returns space for `size` bytes. The caller fills it, and adds what it used to sink->size. Returns
 * NULL after a failure.
 */
PD_INLINE uint8_t *pd_sink_room(struct pd_sink *sink, size_t size)
{
	if (pd_unlikely(size >= sink->capacity - sink->size) && !pd_sink_make_room(sink, size))
		return NULL;
	return sink->data + sink->size;
}

PD_INLINE void pd_put_data(struct pd_sink *sink, const void *data, size_t size)
{
	if (pd_unlikely(!size || size > sink->capacity - sink->size)) {
		pd_sink_put_slowly(sink, data, size);
		return;
	}
	memcpy(sink->data + sink->size, data, size);
	sink->size += size;
}

PD_INLINE void pd_put_bytes(struct pd_sink *sink, struct pd_bytes bytes)
{
	pd_put_data(sink, bytes.data, bytes.size);
}

PD_INLINE void pd_put(struct pd_sink *sink, const char *text)
{
	pd_put_data(sink, text, strlen(text));
}

PD_INLINE void pd_put_char(struct pd_sink *sink, char byte)
{
	pd_put_data(sink, &byte, 1);
}

void pd_put_spaces(struct pd_sink *sink, size_t count);
void pd_put_long_decimal(struct pd_sink *sink, uint64_t value);
void pd_put_decimal128(struct pd_sink *sink, pd_u128 value);
/**
 * Writes hexadecimal in lower case and without 0x, zero-padded to `digits`, which is at most 16.
 */
void pd_put_hex_digits(struct pd_sink *sink, uint64_t value, uint32_t digits);
/** Writes two hexadecimal digits for each byte, with spaces between the bytes. */
void pd_put_hex_bytes(struct pd_sink *sink, struct pd_bytes bytes);
/** Writes as printf does. It is ten times slower than the others, so keep it out of inner loops. */
PD_PRINTF(2, 3) void pd_put_format(struct pd_sink *sink, const char *format, ...);
PD_PRINTF(2, 0) void pd_put_vformat(struct pd_sink *sink, const char *format, va_list arguments);

PD_INLINE void pd_put_decimal(struct pd_sink *sink, uint64_t value)
{
	if (value < 10)
		pd_put_char(sink, (char)('0' + value));
	else
		pd_put_long_decimal(sink, value);
}

/** Writes `label`, which is not escaped, and then a decimal number. */
PD_INLINE void pd_put_labelled(struct pd_sink *sink, const char *label, uint64_t value)
{
	pd_put(sink, label);
	pd_put_decimal(sink, value);
}

/** Writes 0x and as few digits as are needed. */
static inline void pd_put_hex(struct pd_sink *sink, uint64_t value)
{
	pd_put(sink, "0x");
	pd_put_hex_digits(sink, value, 1);
}

/** Writes 0x and 16 digits, as GUIDs and checksums are shown. */
static inline void pd_put_hex64(struct pd_sink *sink, uint64_t value)
{
	pd_put(sink, "0x");
	pd_put_hex_digits(sink, value, 16);
}

/* How many digits a number takes, for aligning columns. */
uint32_t pd_decimal_width(pd_u128 value);

static inline uint32_t pd_hex_width(uint64_t value)
{
	return (67 - (uint32_t)__builtin_clzll(value | 1)) / 4;
}
