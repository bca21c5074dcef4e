/* Borrowed runs of bytes, and the parsing of numbers in text. */
#pragma once
#include <string.h>

#include "base/macros.h"

/** Borrowed, and not NUL-terminated. */
struct pd_bytes {
	const uint8_t *data;
	size_t size;
};

/** An initialiser from a string literal, which saves a call of strlen. */
#define PD_LITERAL(text)                                     \
	{                                                    \
		(const uint8_t *)(text), sizeof("" text) - 1 \
	}

/** For "%.*s". Long text is cut, since it goes into a message. */
#define PD_BYTES_ARG(bytes) \
	(int)PD_MIN((bytes).size, (size_t)400), (bytes).size ? (const char *)(bytes).data : ""

static inline struct pd_bytes pd_bytes_of(const char *text)
{
	return (struct pd_bytes){ (const uint8_t *)text, strlen(text) };
}

static inline bool pd_bytes_equal(struct pd_bytes a, struct pd_bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool pd_bytes_is(struct pd_bytes bytes, const char *text)
{
	return pd_bytes_equal(bytes, pd_bytes_of(text));
}

/** Like pd_bytes_is, but it ignores letter case. */
static inline bool pd_bytes_is_word(struct pd_bytes bytes, const char *word)
{
	return bytes.size == strlen(word) &&
	       !strncasecmp((const char *)bytes.data, word, bytes.size);
}

/** Returns the first `count` bytes, or all if there are fewer. */
static inline struct pd_bytes pd_bytes_head(struct pd_bytes bytes, size_t count)
{
	return (struct pd_bytes){ bytes.data, PD_MIN(count, bytes.size) };
}

/** What follows the first `count` bytes, if anything. */
static inline struct pd_bytes pd_bytes_skip(struct pd_bytes bytes, size_t count)
{
	count = PD_MIN(count, bytes.size);
	return (struct pd_bytes){ count ? bytes.data + count : bytes.data, bytes.size - count };
}

static inline bool pd_bytes_starts(struct pd_bytes bytes, const char *prefix)
{
	return pd_bytes_is(pd_bytes_head(bytes, strlen(prefix)), prefix);
}

static inline bool pd_bytes_contains(struct pd_bytes bytes, const char *text)
{
	return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

/** Compares as memcmp does. A prefix comes before the longer run. */
int pd_bytes_compare(struct pd_bytes a, struct pd_bytes b);

/** Returns the text without ASCII white space at either end. */
struct pd_bytes pd_bytes_trim(struct pd_bytes text);

/**
 * Splits around the first or the last `separator`. Without one, the result is false, `before` is
 * all of `text` and `after` is empty. Either may point at the variable that `text` came from.
 */
bool pd_bytes_cut(struct pd_bytes text, const char *separator, struct pd_bytes *before,
		  struct pd_bytes *after);
bool pd_bytes_cut_last(struct pd_bytes text, char separator, struct pd_bytes *before,
		       struct pd_bytes *after);

/** Takes the next word, delimited by white space, off `text`. Empty when none is left. */
struct pd_bytes pd_bytes_word(struct pd_bytes *text);

/** For these three, all of `text` must be the number, with no sign or space, and it must fit. */
bool pd_parse_decimal(struct pd_bytes text, uint64_t *ret);
/** Parses a hexadecimal number with or without 0x, in upper or lower case. */
bool pd_parse_hex(struct pd_bytes text, uint64_t *ret);
/** Parses a number that is hexadecimal after 0x, and otherwise decimal. */
bool pd_parse_number(struct pd_bytes text, uint64_t *ret);

/** For each byte, 1 plus its value as a hexadecimal digit, or 0 if it is not one. */
extern const uint8_t pd_hex_digits[256];

/** Reads the hexadecimal digits that start `text` and returns how many: 0 if they do not fit. */
PD_INLINE size_t pd_scan_hex(struct pd_bytes text, uint64_t *ret)
{
	uint64_t value = 0;
	size_t count = 0;
	for (; count < text.size && pd_hex_digits[text.data[count]]; count++) {
		if (value >> 60)
			return 0;
		value = value << 4 | (pd_hex_digits[text.data[count]] - 1u);
	}
	*ret = value;
	return count;
}
