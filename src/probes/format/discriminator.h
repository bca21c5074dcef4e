/*
 * DWARF discriminators. With pseudo-probes, clang packs each call's probe into the discriminator of
 * its line row. probedump-formats(5) gives the two layouts, with and without a base.
 */
#pragma once
#include "probes/format/probe.h"

#define PD_MAX_DISCRIMINATOR_INDEX 0xffffu
#define PD_MAX_INDEX_WITH_BASE 0x1fffu
#define PD_MAX_DISCRIMINATOR_BASE 7u
#define PD_MAX_DISCRIMINATOR_ATTRIBUTES 7u
#define PD_FULL_FACTOR 100u

struct pd_discriminator {
	uint32_t index;
	uint32_t type;	 /* enum pd_probe_type */
	uint32_t factor; /* this copy's share of the call's count, in percent */
	uint32_t attributes;
	uint32_t base; /* the ordinary discriminator; 0 unless has_base */
	bool has_base;
};

/** Unpacks any value. Returns NULL if it is a call probe's, else static text that says why not. */
const char *pd_discriminator_decode(uint32_t value, struct pd_discriminator *ret);

/** The call probe's index, or 0 if the value is an ordinary or a flow-sensitive discriminator. */
uint32_t pd_discriminator_index(uint32_t value);

/** Whether encoding keeps the base. It is dropped if it or the index is too large to share. */
bool pd_discriminator_packs_base(const struct pd_discriminator *fields);

/** Packs the fields into a discriminator. Those other than the base must be within their limits. */
uint32_t pd_discriminator_encode(const struct pd_discriminator *fields);

/* The parts of an ordinary discriminator, as -fdebug-info-for-profiling packs them. */

/** The part that tells blocks on one line apart. For a call probe without a base, its index. */
uint32_t pd_base_discriminator(uint32_t value);
/** How many turns of a loop one copy of the code stands for; at least 1. */
uint32_t pd_duplication_factor(uint32_t value);
