#include "lookup/filter.h"

#include "base/numbering.h"
#include "binary/guid_names.h"
#include "binary/probe_tables.h"
#include "lookup/function_names.h"
#include "object/names/guid.h"

/* The tables that patterns are sought in. Each is loaded once for a binary, if at all. */
struct pd_pattern_search {
	struct pd_function_names names;
	struct pd_u64map used; /* the GUIDs of all records, their nodes and their symbols */
	struct pd_guid_names named;
	bool has_used, has_named;
};

static void destroy_search(struct pd_pattern_search *search)
{
	pd_function_names_deinit(&search->names);
	pd_u64map_deinit(&search->used);
	pd_guid_names_deinit(&search->named);
	free(search);
}

static struct pd_error *search_of(struct pd_binary *binary, struct pd_pattern_search **ret)
{
	struct pd_pattern_memory *memory = pd_binary_pattern_memory(binary);
	if (!memory->search)
		*memory = (struct pd_pattern_memory){ calloc(1, sizeof(**ret)), destroy_search };
	if (!memory->search)
		return pd_no_memory();
	memory->search->names.binary = binary;
	*ret = memory->search;
	return NULL;
}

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
	struct pd_pattern_search *search;
	PD_TRY(search_of(binary, &search));
	struct pd_function_matches matches;
	PD_TRY(pd_function_names_find(&search->names, pd_bytes_of(pattern), &matches));
	pd_vec_each(match, &matches)
		PD_TRY(add(filter, match->guid));
	return matches.count ? NULL : no_match(binary, pattern);
}

static struct pd_error *list_used(struct pd_binary *binary, struct pd_u64map *used)
{
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_SCOPED(pd_probe_set) set = { 0 };
	bool succeeded = true;
	for (size_t record = 0; succeeded && record < probes->records.count; record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, record));
		succeeded = pd_u64map_number(used, probes->records.items[record].key) != PD_NONE;
		pd_vec_each(node, &set.nodes)
			succeeded &= pd_u64map_number(used, node->guid) != PD_NONE;
	}
	return succeeded ? NULL : pd_no_memory();
}

/*
 * Whether a record or DWARF has the GUID. Either can have a function without descriptor or symbol.
 */
static struct pd_error *is_used(struct pd_binary *binary, uint64_t guid, bool *ret)
{
	struct pd_pattern_search *search;
	PD_TRY(search_of(binary, &search));
	if (!search->has_used && pd_binary_holder(binary, PD_PROBE_SECTION))
		PD_TRY(list_used(binary, &search->used));
	search->has_used = true;
	*ret = pd_u64map_get(&search->used, guid) != PD_NONE;
	if (*ret)
		return NULL;
	if (!search->has_named)
		PD_TRY(pd_guid_names_load(binary, &search->named));
	search->has_named = true;
	*ret = pd_guid_names_get(&search->named, guid).size;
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
