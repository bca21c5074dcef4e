#include "stats/copies.h"

#include "base/numbering.h"

/* How often one set of counters was met in each form, and how often it is in the total. */
struct pd_form_counts {
	size_t met[PD_MODULE_FORMS], added;
};

static uint64_t hash_of_counters(const struct pd_stats *stats, size_t module)
{
	uint64_t hash = 0;
	for (size_t i = stats->modules.items[module]; i < pd_stats_module_end(stats, module); i++) {
		const struct pd_stat_pair *pair = &stats->pairs.items[i];
		if (pair->clang_key)
			hash = pd_hash_mix(pd_hash_mix(hash + pair->clang_key) + pair->value);
	}
	return hash;
}

/* Appends what is to count of one module to `kept`. False when memory runs out. */
static bool keep_module(struct pd_module_copies *copies, const struct pd_stats *stats,
			size_t module, enum pd_module_form form, struct pd_stats *kept)
{
	const uint32_t index =
		pd_vec_find_or_add(&copies->counts, &copies->by_counters,
				   hash_of_counters(stats, module), (struct pd_form_counts){ 0 });
	if (index == PD_NONE)
		return false;
	struct pd_form_counts *counts = &copies->counts.items[index];
	const bool is_copy = ++counts->met[form] <= counts->added;
	counts->added += !is_copy;
	const size_t start = kept->pairs.count;
	for (size_t i = stats->modules.items[module]; i < pd_stats_module_end(stats, module); i++) {
		const struct pd_stat_pair *pair = &stats->pairs.items[i];
		if (!(is_copy && pair->clang_key && pair->is_number) &&
		    !pd_vec_push(&kept->pairs, *pair))
			return false;
	}
	return (is_copy && kept->pairs.count == start) || pd_vec_push(&kept->modules, start);
}

struct pd_error *pd_add_without_copies(struct pd_stat_sums *total, struct pd_module_copies *copies,
				       const struct pd_stats *stats, enum pd_module_form form)
{
	struct pd_stats kept = { .labels = stats->labels };
	bool succeeded = true;
	for (size_t module = 0; succeeded && module < stats->modules.count; module++)
		succeeded = keep_module(copies, stats, module, form, &kept);
	struct pd_error *error =
		succeeded ? pd_stat_sums_add(total, &kept, 0, kept.modules.count) : pd_no_memory();
	pd_vec_free(&kept.pairs);
	pd_vec_free(&kept.modules);
	return error;
}

void pd_module_copies_deinit(struct pd_module_copies *copies)
{
	pd_vec_free(&copies->counts);
	pd_u64map_deinit(&copies->by_counters);
}
