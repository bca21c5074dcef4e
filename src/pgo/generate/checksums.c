#include "pgo/generate/checksums.h"

/* The top-level records of one name. */
struct namesakes {
	const struct pd_record *first; /* in the section */
	const struct pd_record *live;  /* the first whose code ran, or NULL */
	uint32_t count, before_live;   /* of all the records, and of those that precede `live` */
	bool has_several_live;
};

static struct namesakes *namesakes_of(const struct pd_profile *profile, struct namesakes *by_name,
				      const struct pd_record *record)
{
	/* A fragment or a clone has a record of its own, but no descriptor. */
	const uint32_t name =
		record->key == record->guid ? pd_profile_find_name(profile, record->guid) : PD_NONE;
	return name == PD_NONE ? NULL : &by_name[name];
}

static void count_records(const struct pd_probes *probes, const struct pd_probe_set *set,
			  const struct pd_profile *profile, struct namesakes *by_name)
{
	pd_vec_each(node, &set->nodes) {
		const struct pd_record *record = &probes->records.items[node->record];
		struct namesakes *own = node->depth ? NULL : namesakes_of(profile, by_name, record);
		if (own) {
			own->has_several_live |= own->live && own->live != record;
			own->live = own->live ? own->live : record;
		}
	}
	pd_vec_each(record, &probes->records) {
		struct namesakes *own = namesakes_of(profile, by_name, record);
		if (own && own->live) {
			own->first = own->first ? own->first : record;
			own->before_live += record < own->live;
			own->count++;
		}
	}
}

/*
 * The descriptor of the record that ran, among those that follow `first`. Under -ffunction-sections
 * the linker keeps only the first descriptor of a name, even that of an overridden weak function.
 * That one is then used, but is uncertain if the two records, without inlinees, differ in size.
 */
static const struct pd_descriptor *choose(const struct pd_descriptors *names,
					  const struct pd_descriptor *first,
					  const struct namesakes *own, bool *is_certain)
{
	const struct pd_descriptor *nth = NULL;
	uint32_t count = 0;
	for (uint32_t i = (uint32_t)(first - names->list.items); i != PD_NONE;
	     i = names->list.items[i].same_guid) {
		if (count++ == own->before_live)
			nth = &names->list.items[i];
	}
	if (own->live && count == own->count) {
		*is_certain = !first->has_rival || !own->has_several_live;
		return nth;
	}
	*is_certain = !first->has_rival && (!own->live || own->first->probes == own->live->probes ||
					    own->first->nodes > 1 || own->live->nodes > 1);
	return first;
}

struct pd_error *pd_assign_checksums(struct pd_binary *binary, const struct pd_probe_set *set,
				     struct pd_profile *profile)
{
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_TRY(pd_binary_descriptors(binary, &names));
	PD_FREE struct namesakes *by_name = pd_alloc_array(profile->names.count, sizeof(*by_name));
	PD_FREE uint64_t *checksums = pd_alloc_array(profile->names.count, sizeof(*checksums));
	if (!by_name || !checksums)
		return pd_no_memory();
	count_records(probes, set, profile, by_name);

	size_t uncertain = 0;
	struct pd_bytes example = { 0 };
	for (size_t i = 0; i < profile->names.count; i++) {
		const struct pd_descriptor *first =
			pd_descriptor_of(names, profile->names.items[i].guid);
		bool is_certain = true;
		if (first)
			checksums[i] =
				choose(names, first, &by_name[i], &is_certain)->desc.checksum;
		if (!is_certain && !uncertain++)
			example = first->desc.name;
	}
	pd_vec_each(frame, &profile->frames) {
		frame->checksum = checksums[frame->name];
		frame->has_checksum = true;
	}
	if (uncertain)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: the checksum of %zu function%s, such as %.*s, may be that of another of the same name, and the compiler would then take the profile for stale; link a strong function before the weak one, and compile with -funique-internal-linkage-names",
			pd_binary_elf(binary)->path, uncertain, pd_plural(uncertain),
			PD_BYTES_ARG(example));
	return NULL;
}
