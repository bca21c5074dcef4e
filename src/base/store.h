/*
 * Writing numbers as bytes, the opposite of cursor.h. The caller makes room first. Each function
 * returns the end of what it wrote.
 */
#pragma once
#include <endian.h>
#include <string.h>

#include "base/macros.h"

/** The most bytes that a 64-bit LEB128 number takes. */
#define PD_LONGEST_LEB 10

PD_INLINE uint8_t *pd_store_uleb(uint8_t *place, uint64_t value)
{
	for (; pd_unlikely(value >= 0x80); value >>= 7)
		*place++ = (uint8_t)(value | 0x80);
	*place++ = (uint8_t)value;
	return place;
}

PD_INLINE uint8_t *pd_store_sleb(uint8_t *place, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		*place++ = (uint8_t)(value | 0x80);
	*place++ = (uint8_t)(value & 0x7f);
	return place;
}

PD_INLINE uint8_t *pd_store_u64(uint8_t *place, uint64_t value, bool big_endian)
{
	const uint64_t raw = big_endian ? htobe64(value) : htole64(value);
	return (uint8_t *)memcpy(place, &raw, sizeof(raw)) + sizeof(raw);
}

PD_INLINE uint8_t *pd_store_u32(uint8_t *place, uint32_t value, bool big_endian)
{
	const uint32_t raw = big_endian ? htobe32(value) : htole32(value);
	return (uint8_t *)memcpy(place, &raw, sizeof(raw)) + sizeof(raw);
}
