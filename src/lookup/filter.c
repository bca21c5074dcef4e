#include "lookup/filter.h"

#include "base/numbering.h"
#include "binary/guid_names.h"
#include "binary/probe_tables.h"
#include "lookup/copies.h"
#include "lookup/function_names.h"
#include "object/names/guid.h"

static struct pd_error *add(struct pd_filter *filter, uint64_t guid)
{
	return pd_u64map_number(&filter->guids, guid) == PD_NONE ? pd_no_memory() : NULL;
}

static struct pd_error *no_match(const struct pd_binary *binary, const char *pattern)
{
	return pd_error_create(PD_ERROR_ABSENT,
			       "%s: no function matches '%s'; --descriptors lists the names",
			       pd_binary_elf(binary)->path, pattern);
}

struct pd_error *pd_filter_add(struct pd_filter *filter, struct pd_binary *binary,
			       const char *pattern)
{
	bool is_name;
	PD_TRY(pd_binary_names_function(binary, pd_guid(pd_bytes_of(pattern)), &is_name));
	const struct pd_guid_readings readings = pd_parse_guid(pd_bytes_of(pattern));
	if (!is_name && readings.count) {
		PD_TRY(add(filter, readings.items[0]));
		return add(filter, readings.items[readings.count - 1]);
	}
	PD_SCOPED(pd_function_names) names = { .binary = binary };
	struct pd_function_matches matches;
	PD_TRY(pd_function_names_find(&names, pd_bytes_of(pattern), &matches));
	pd_vec_each(match, &matches)
		PD_TRY(add(filter, match->guid));
	return matches.count ? NULL : no_match(binary, pattern);
}

/*
 * Whether a record or DWARF has the GUID. Either can have a function without descriptor or symbol.
 */
static struct pd_error *is_used(struct pd_binary *binary, uint64_t guid, bool *ret)
{
	if (pd_binary_holder(binary, PD_PROBE_SECTION)) {
		const struct pd_probes *probes;
		PD_TRY(pd_binary_probes(binary, &probes));
		PD_SCOPED(pd_copies) copies = { 0 };
		PD_TRY(pd_copies_load(&copies, probes));
		const struct pd_slice records = pd_copies_of(&copies, guid);
		*ret = records.first < records.end;
		pd_vec_each(record, &probes->records)
			*ret |= record->key == guid;
		if (*ret)
			return NULL;
	}
	PD_SCOPED(pd_guid_names) guid_names = { 0 };
	PD_TRY(pd_guid_names_load(binary, &guid_names));
	*ret = pd_guid_names_get(&guid_names, guid).size;
	return NULL;
}

struct pd_error *pd_filter_check_guid(struct pd_binary *binary, const char *pattern)
{
	bool is_known;
	PD_TRY(pd_binary_names_function(binary, pd_guid(pd_bytes_of(pattern)), &is_known));
	const struct pd_guid_readings readings = pd_parse_guid(pd_bytes_of(pattern));
	for (size_t i = 0; i < readings.count && !is_known; i++)
		PD_TRY(pd_binary_names_function(binary, readings.items[i], &is_known));
	for (size_t i = 0; i < readings.count && !is_known; i++)
		PD_TRY(is_used(binary, readings.items[i], &is_known));
	return is_known || !readings.count ? NULL : no_match(binary, pattern);
}

void pd_filter_deinit(struct pd_filter *filter)
{
	pd_u64map_deinit(&filter->guids);
}
