/*
 * With LTO, -persist-profile-staleness can reach both the compiler and the linker. Each module is
 * then counted twice, and nothing in the section says so. The modules' samples reveal it:
 *
 *   ThinLTO    10 10 25 24    each module is followed by its copy
 *   full LTO   10 25 35       one more module holds the sum of the others
 *
 * A copy differs a little where a function was inlined away before the link, so it is enough that
 * half of them are exact. If objects without LTO are mixed in, the others cannot be told from
 * those.
 */
#include "stats/lto.h"

struct module {
	const struct pd_stat_pair *pairs;
	size_t count;	 /* of the pairs up to the last of clang's; edits add theirs after that */
	pd_u128 samples; /* counts of functions and call sites are too often equal by chance */
	/* The link of clang 16 also counts the functions that a module imports. */
	bool is_of_clang_16;
};

static bool counts_samples(struct pd_bytes key)
{
	return pd_bytes_is(pd_bytes_skip(key, key.size - strlen("Samples")), "Samples");
}

/*
 * Reads one module. Every module that clang wrote counts call sites, so one that does not is given
 * no samples.
 */
static struct module module_at(const struct pd_stats *stats, size_t index)
{
	const size_t start = stats->modules.items[index];
	struct module module = { .pairs = &stats->pairs.items[start] };
	bool is_clangs = false;
	for (size_t i = 0; i < pd_stats_module_end(stats, index) - start; i++) {
		const struct pd_stat_pair *pair = &module.pairs[i];
		if (!pair->clang_key)
			continue;
		module.count = i + 1;
		module.samples += counts_samples(pair->key) ? pair->value : 0;
		module.is_of_clang_16 |= pd_bytes_is(pair->key, "TotalCallsiteSamples");
		is_clangs |= pd_bytes_is(pair->key, "TotalProfiledCallsites");
	}
	module.samples = is_clangs ? module.samples : 0;
	return module;
}

static bool is_exact_copy(struct module a, struct module b)
{
	bool is_same = a.samples && a.count == b.count;
	for (size_t i = 0; is_same && i < a.count; i++)
		is_same = pd_bytes_equal(a.pairs[i].key, b.pairs[i].key) &&
			  a.pairs[i].value == b.pairs[i].value;
	return is_same;
}

/* Whether every second module is a copy of the one before it. */
static bool is_doubled_by_thinlto(const struct pd_stats *stats)
{
	size_t sampled = 0, exact = 0;
	for (size_t i = 0; i + 1 < stats->modules.count; i += 2) {
		const struct module a = module_at(stats, i), b = module_at(stats, i + 1);
		if (a.samples > 2 * b.samples || (b.samples > 2 * a.samples && !b.is_of_clang_16))
			return false;
		sampled += a.samples != 0;
		exact += is_exact_copy(a, b);
	}
	return stats->modules.count % 2 == 0 && exact && 2 * exact >= sampled;
}

/* Whether half of the modules with samples are in equal pairs. One such pair may be chance. */
static bool has_many_copies(const struct pd_stats *stats)
{
	size_t sampled = 0, pairs = 0;
	struct module previous = { 0 };
	pd_u128 last_pair = 0;
	for (size_t i = 0; i < stats->modules.count; i++) {
		const struct module module = module_at(stats, i);
		sampled += module.samples != 0;
		if (is_exact_copy(previous, module) && module.samples != last_pair) {
			pairs++;
			last_pair = module.samples;
		}
		previous = module;
	}
	return pairs > 1 && 4 * pairs >= sampled;
}

/* Whether the last module has as many samples as two or more others together. */
static bool ends_in_merged_module(const struct pd_stats *stats)
{
	size_t sampled = 0;
	pd_u128 before = 0;
	for (size_t i = 0; i + 1 < stats->modules.count; i++) {
		const pd_u128 samples = module_at(stats, i).samples;
		sampled += samples != 0;
		before += samples;
	}
	return sampled > 1 && module_at(stats, stats->modules.count - 1).samples == before;
}

/* Drops every `step`th module from `first` on. Keys that edits added there go to the one before. */
static void drop_modules(struct pd_stats *stats, size_t first, size_t step)
{
	size_t pairs = 0, modules = 0;
	for (size_t i = 0; i < stats->modules.count; i++) {
		const size_t start = stats->modules.items[i], end = pd_stats_module_end(stats, i);
		const bool is_repeat = i >= first && (i - first) % step == 0;
		if (!is_repeat)
			stats->modules.items[modules++] = pairs;
		for (size_t at = start; at < end; at++) {
			if (!is_repeat || !stats->pairs.items[at].clang_key)
				stats->pairs.items[pairs++] = stats->pairs.items[at];
		}
	}
	stats->pairs.count = pairs;
	stats->modules.count = modules;
}

void pd_drop_lto_repeats(struct pd_stats *stats)
{
	const size_t count = stats->modules.count;
	if (count < 2)
		return;
	if (is_doubled_by_thinlto(stats)) {
		drop_modules(stats, 1, 2);
		stats->repeats = count / 2;
	} else if (has_many_copies(stats)) {
		stats->has_repeats_left = true;
	} else if (ends_in_merged_module(stats)) {
		drop_modules(stats, count - 1, 1);
		stats->repeats = count - 1;
	}
}

struct pd_error *pd_require_counted_once(const struct pd_stats *stats, const char *path)
{
	if (!stats->has_repeats_left)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: LTO counted some modules of " PD_STATS_SECTION
		" twice and others once, so the sums are wrong; give -persist-profile-staleness to the compiler only and not to the linker, or use --check-profile",
		path);
}
