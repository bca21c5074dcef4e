/* The descriptors of a file: from a GUID to a name and a checksum. */
#pragma once
#include "base/sort.h"
#include "base/u64map.h"
#include "base/vec.h"
#include "probes/format/desc.h"

struct pd_descriptor {
	struct pd_desc desc;
	uint32_t offset;	    /* in its section, cut to 32 bits; only the index uses it */
	uint32_t same_guid;	    /* the next descriptor with this GUID, or PD_NONE */
	bool is_repeat;		    /* an earlier one has this GUID */
	bool has_several_checksums; /* another one has this GUID and a different checksum */
};

struct pd_descriptors {
	PD_VEC(struct pd_descriptor) list; /* in section order, repeats included */

	/* private */
	struct pd_u64map by_guid;
};

/** Reads all descriptors. Their names borrow the sections' bytes. */
PD_MUST_USE struct pd_error *pd_descriptors_load(const struct pd_section *sections, size_t count,
						 struct pd_descriptors **ret);
/** Loads only the descriptors at some offsets in the section: the keys of `offsets`, ascending. */
PD_MUST_USE struct pd_error *pd_descriptors_load_some(const struct pd_section *section,
						      const struct pd_keyed *offsets, size_t count,
						      struct pd_descriptors **ret);
void pd_descriptors_destroy(struct pd_descriptors *names);
PD_DEFINE_AUTO(pd_descriptors)

/** The first descriptor of `guid`, or NULL. */
static inline const struct pd_descriptor *pd_descriptor_of(const struct pd_descriptors *names,
							   uint64_t guid)
{
	const uint32_t index = pd_u64map_get(&names->by_guid, guid);
	return index == PD_NONE ? NULL : &names->list.items[index];
}

/** The function's name, or empty if it has no descriptor. */
static inline struct pd_bytes pd_name_of(const struct pd_descriptors *names, uint64_t guid)
{
	const struct pd_descriptor *descriptor = pd_descriptor_of(names, guid);
	return descriptor ? descriptor->desc.name : (struct pd_bytes){ 0 };
}
