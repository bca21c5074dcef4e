#include "probes/format/discriminator.h"

enum {
	MARK = 7, /* the low three bits of every probe discriminator */
	INDEX_SHIFT = 3,
	BASE_SHIFT = 16,
	FACTOR_SHIFT = 19,
	TYPE_SHIFT = 26,
	HAS_BASE_SHIFT = 28,
	ATTRIBUTES_SHIFT = 29,
};

const char *pd_discriminator_decode(uint32_t value, struct pd_discriminator *ret)
{
	const bool has_base = value >> HAS_BASE_SHIFT & 1;
	*ret = (struct pd_discriminator){
		.index = value >> INDEX_SHIFT &
			 (has_base ? PD_MAX_INDEX_WITH_BASE : PD_MAX_DISCRIMINATOR_INDEX),
		.type = value >> TYPE_SHIFT & 3,
		.factor = value >> FACTOR_SHIFT & 0x7f,
		.attributes = value >> ATTRIBUTES_SHIFT,
		.base = has_base ? value >> BASE_SHIFT & PD_MAX_DISCRIMINATOR_BASE : 0,
		.has_base = has_base,
	};
	/* The mark alone proves nothing: flow-sensitive discriminators can end in 7 too. */
	if ((value & MARK) != MARK)
		return "its low three bits are not all set";
	if (ret->type != PD_DIRECT_CALL && ret->type != PD_INDIRECT_CALL)
		return "its type is not that of a call";
	if (!ret->index)
		return "its index is 0";
	if (ret->factor > PD_FULL_FACTOR)
		return "its factor is above 100";
	return NULL;
}

uint32_t pd_discriminator_index(uint32_t value)
{
	struct pd_discriminator fields;
	return pd_discriminator_decode(value, &fields) ? 0 : fields.index;
}

bool pd_discriminator_packs_base(const struct pd_discriminator *fields)
{
	return fields->has_base && fields->index <= PD_MAX_INDEX_WITH_BASE &&
	       fields->base <= PD_MAX_DISCRIMINATOR_BASE;
}

uint32_t pd_discriminator_encode(const struct pd_discriminator *fields)
{
	const uint32_t value = MARK | fields->index << INDEX_SHIFT |
			       fields->factor << FACTOR_SHIFT | fields->type << TYPE_SHIFT |
			       fields->attributes << ATTRIBUTES_SHIFT;
	if (!pd_discriminator_packs_base(fields))
		return value;
	return value | 1u << HAS_BASE_SHIFT | fields->base << BASE_SHIFT;
}

/*
 * Decodes the lowest part of an ordinary discriminator. A part is a single 1 bit if it is zero.
 * Otherwise it is a 0 bit and then 6 bits, or 13 if bit 6 is set.
 */
static uint32_t first_part(uint32_t value)
{
	if (value & 1)
		return 0;
	const uint32_t low = value >> 1 & 0x1f;
	return value & 0x40 ? (value >> 2 & 0xfe0) | low : low;
}

uint32_t pd_base_discriminator(uint32_t value)
{
	struct pd_discriminator probe;
	if (pd_discriminator_decode(value, &probe))
		return first_part(value);
	return probe.has_base ? probe.base : probe.index;
}

uint32_t pd_duplication_factor(uint32_t value)
{
	if (pd_discriminator_index(value))
		return 1;
	const uint32_t factor = first_part(value >> (value & 1 ? 1 : value & 0x40 ? 14 : 7));
	return factor ? factor : 1;
}
