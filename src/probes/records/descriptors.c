#include "probes/records/descriptors.h"

static struct pd_error *read_section(struct pd_descriptors *names, const struct pd_section *section)
{
	struct pd_cursor cur = pd_cursor_at(section, 0);
	for (struct pd_descriptor next = { 0 }; pd_desc_next(&cur, &next.desc);
	     next.offset = (uint32_t)pd_cursor_offset(&cur)) {
		/* Each record tells where the next starts, so the processor cannot read ahead. */
		__builtin_prefetch(cur.pos + PD_MIN(pd_cursor_left(&cur), 4096));
		if (names->list.count >= PD_NONE)
			return pd_section_error(section, pd_cursor_offset(&cur),
						"more descriptors than the limit of 2^32");
		if (!pd_vec_push(&names->list, next))
			return pd_no_memory();
	}
	return pd_cursor_advise(&cur, PD_REBUILD);
}

/* Builds by_guid, and links and marks the descriptors that share a GUID. */
static struct pd_error *index_list(struct pd_descriptors *names)
{
	struct pd_descriptor *list = names->list.items;
	if (!pd_u64map_reserve(&names->by_guid, names->list.count + 1))
		return pd_no_memory();
	/* Backwards, so that each chain of repeats ends up in section order. */
	for (size_t i = names->list.count; i--;) {
		pd_u64map_prefetch(&names->by_guid, list[i < 16 ? 0 : i - 16].desc.guid);
		uint32_t *first = pd_u64map_at(&names->by_guid, list[i].desc.guid);
		if (!first)
			return pd_no_memory();
		list[i].same_guid = *first;
		if (*first != PD_NONE) {
			struct pd_descriptor *later = &list[*first];
			later->is_repeat = true;
			list[i].has_several_checksums =
				later->has_several_checksums ||
				later->desc.checksum != list[i].desc.checksum;
		}
		*first = (uint32_t)i;
	}
	/* So far only earlier descriptors know of a later checksum that differs. */
	pd_vec_each(descriptor, &names->list) {
		if (descriptor->has_several_checksums && descriptor->same_guid != PD_NONE)
			list[descriptor->same_guid].has_several_checksums = true;
	}
	return NULL;
}

struct pd_error *pd_descriptors_load(const struct pd_section *sections, size_t count,
				     struct pd_descriptors **ret)
{
	PD_AUTO(pd_descriptors) *names = calloc(1, sizeof(*names));
	if (!names)
		return pd_no_memory();
	/* One allocation is enough unless the names are short. */
	if (count && !pd_vec_reserve(&names->list, sections[0].size / 64))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++)
		PD_TRY(read_section(names, &sections[i]));
	PD_TRY(index_list(names));
	*ret = PD_TAKE(names);
	return NULL;
}

struct pd_error *pd_descriptors_load_some(const struct pd_section *section,
					  const struct pd_keyed *offsets, size_t count,
					  struct pd_descriptors **ret)
{
	PD_AUTO(pd_descriptors) *names = calloc(1, sizeof(*names));
	if (!names || !pd_vec_reserve(&names->list, count))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct pd_cursor cur = pd_cursor_at(section, offsets[i].key);
		struct pd_descriptor next = { .offset = (uint32_t)offsets[i].key };
		if (pd_desc_next(&cur, &next.desc))
			names->list.items[names->list.count++] = next;
		PD_TRY(pd_cursor_error(&cur));
	}
	PD_TRY(index_list(names));
	*ret = PD_TAKE(names);
	return NULL;
}

void pd_descriptors_destroy(struct pd_descriptors *names)
{
	if (!names)
		return;
	pd_vec_free(&names->list);
	pd_u64map_deinit(&names->by_guid);
	free(names);
}
