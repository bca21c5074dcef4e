/*
 * Bounds-checked reading of binary data. The first failure is kept and later reads yield 0, so a
 * loop over a count from the file must also test `why`. Everything is inline so that a cursor
 * can live in registers.
 */
#pragma once
#include <endian.h>

#include "base/bytes.h"
#include "base/error.h"

/** Bytes, with what is needed to read them and to say where they are. Everything is borrowed. */
struct pd_section {
	const char *path, *name;
	const uint8_t *data;
	size_t size;
	bool big_endian;
	bool is_32;	/* addresses have 4 bytes, not 8 */
	bool is_mapped; /* data is a read-only view of a file */
};

/**
 * Lets the kernel drop the pages of a range that has been read, to save memory. It stays readable.
 */
void pd_section_evict(const struct pd_section *section, size_t offset, size_t size);

struct pd_cursor {
	const uint8_t *pos, *end; /* pos <= end, always */
	const struct pd_section *section;
	const char *why; /* the first failure (static text), or NULL */
	const uint8_t *why_pos;
};

/** Creates an error that reads "FILE: SECTION+0xOFFSET: " and then the formatted text. */
PD_MUST_USE PD_PRINTF(3, 4) struct pd_error *pd_section_error(const struct pd_section *section,
							      size_t offset, const char *format,
							      ...);

/** Returns a cursor at `offset`, or one with nothing left to read if that is past the end. */
PD_INLINE struct pd_cursor pd_cursor_at(const struct pd_section *section, size_t offset)
{
	const uint8_t *start = section->data ? section->data : (const uint8_t *)"";
	return (struct pd_cursor){
		.pos = start + PD_MIN(offset, section->size),
		.end = start + section->size,
		.section = section,
	};
}

PD_INLINE size_t pd_cursor_left(const struct pd_cursor *cur)
{
	return (size_t)(cur->end - cur->pos);
}

PD_INLINE size_t pd_cursor_offset_of(const struct pd_cursor *cur, const uint8_t *pos)
{
	return cur->section->data ? (size_t)(pos - cur->section->data) : 0;
}

PD_INLINE size_t pd_cursor_offset(const struct pd_cursor *cur)
{
	return pd_cursor_offset_of(cur, cur->pos);
}

/** Returns the first failure as an error that names its position, or NULL. */
PD_INLINE PD_MUST_USE struct pd_error *pd_cursor_error(const struct pd_cursor *cur)
{
	if (!cur->why)
		return NULL;
	return pd_section_error(cur->section, pd_cursor_offset_of(cur, cur->why_pos), "%s",
				cur->why);
}

/** As pd_cursor_error, with what to do about it. */
PD_INLINE PD_MUST_USE struct pd_error *pd_cursor_advise(const struct pd_cursor *cur,
							const char *advice)
{
	if (!cur->why)
		return NULL;
	return pd_section_error(cur->section, pd_cursor_offset_of(cur, cur->why_pos), "%s; %s",
				cur->why, advice);
}

/** The advice that most errors about a damaged section end with. */
#define PD_REBUILD "the section is damaged, so build the file again"

/**
 * Records a failure at `pos`, unless there is one, and skips to the end. Returns 0, which is what a
 * failed read yields.
 */
PD_INLINE uint8_t pd_cursor_fail_at(struct pd_cursor *cur, const uint8_t *pos, const char *why)
{
	if (!cur->why) {
		cur->why = why;
		cur->why_pos = pos;
	}
	cur->pos = cur->end;
	return 0;
}

PD_INLINE uint8_t pd_cursor_fail(struct pd_cursor *cur, const char *why)
{
	return pd_cursor_fail_at(cur, cur->pos, why);
}

/** The next `size` bytes; empty, failing with `why`, if there are fewer. */
PD_INLINE struct pd_bytes pd_cursor_bytes(struct pd_cursor *cur, uint64_t size, const char *why)
{
	if (pd_unlikely(size > pd_cursor_left(cur)))
		size = pd_cursor_fail(cur, why);
	cur->pos += size;
	return (struct pd_bytes){ cur->pos - size, size };
}

PD_INLINE uint8_t pd_cursor_u8(struct pd_cursor *cur)
{
	if (pd_unlikely(cur->pos == cur->end))
		return pd_cursor_fail(cur, "the data ends where a byte is expected");
	return *cur->pos++;
}

#define PD_DEFINE_CURSOR_READ(bits, why)                                                   \
	PD_INLINE uint##bits##_t pd_cursor_u##bits(struct pd_cursor *cur)                  \
	{                                                                                  \
		uint##bits##_t raw;                                                        \
		if (pd_unlikely(pd_cursor_left(cur) < sizeof(raw)))                        \
			return pd_cursor_fail(cur, why);                                   \
		memcpy(&raw, cur->pos, sizeof(raw));                                       \
		cur->pos += sizeof(raw);                                                   \
		return cur->section->big_endian ? be##bits##toh(raw) : le##bits##toh(raw); \
	}
PD_DEFINE_CURSOR_READ(16, "truncated 2-byte value")
PD_DEFINE_CURSOR_READ(32, "truncated 4-byte value")
PD_DEFINE_CURSOR_READ(64, "truncated 8-byte value")

/** Eight bytes that the caller has checked to be there. */
PD_INLINE uint64_t pd_load_u64(const uint8_t *pos, bool big_endian)
{
	uint64_t raw;
	memcpy(&raw, pos, sizeof(raw));
	return big_endian ? be64toh(raw) : le64toh(raw);
}

PD_INLINE uint64_t pd_cursor_address(struct pd_cursor *cur)
{
	return cur->section->is_32 ? pd_cursor_u32(cur) : pd_cursor_u64(cur);
}

/** A string up to its NUL, which is consumed and left out. */
PD_INLINE struct pd_bytes pd_cursor_string(struct pd_cursor *cur)
{
	const uint8_t *nul = memchr(cur->pos, 0, pd_cursor_left(cur));
	const struct pd_bytes text = pd_cursor_bytes(
		cur, nul ? (size_t)(nul - cur->pos) : UINT64_MAX, "string without its final NUL");
	cur->pos += nul != NULL;
	return text;
}

/** A decoded LEB128 number, and how many bytes it took. */
struct pd_leb {
	uint64_t value;
	size_t size; /* 0: truncated, or too large for 64 bits */
};
struct pd_leb pd_leb_decode(const uint8_t *pos, const uint8_t *end, bool is_signed)
	__attribute__((pure));

/** The slow path of the two functions below, for a number of several bytes. */
PD_INLINE uint64_t pd_cursor_long_leb(struct pd_cursor *cur, bool is_signed)
{
	const struct pd_leb leb = pd_leb_decode(cur->pos, cur->end, is_signed);
	if (pd_unlikely(!leb.size))
		return pd_cursor_fail(cur, "truncated or oversized LEB128 number");
	cur->pos += leb.size;
	return leb.value;
}

PD_INLINE uint64_t pd_cursor_uleb(struct pd_cursor *cur)
{
	if (pd_likely(cur->pos < cur->end && *cur->pos < 0x80))
		return *cur->pos++;
	return pd_cursor_long_leb(cur, false);
}

PD_INLINE int64_t pd_cursor_sleb(struct pd_cursor *cur)
{
	if (pd_likely(cur->pos < cur->end && *cur->pos < 0x80))
		return (*cur->pos++ ^ 0x40) - 0x40;
	return (int64_t)pd_cursor_long_leb(cur, true);
}

PD_INLINE uint32_t pd_cursor_uleb32(struct pd_cursor *cur)
{
	const uint8_t *start = cur->pos;
	const uint64_t value = pd_cursor_uleb(cur);
	if (pd_unlikely(value > UINT32_MAX))
		return pd_cursor_fail_at(cur, start, "number too large for 32 bits");
	return (uint32_t)value;
}
