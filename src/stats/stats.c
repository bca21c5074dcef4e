/*
 * Each object file adds one module's counters to .llvm_stats, and the linker joins them with
 * nothing between. So the modules are told apart by their keys, which clang writes once each and in
 * a fixed order: in "A B C A C", the second A starts a module. Sums are taken by key over all
 * modules, and a ratio divides sums, as clang's -report-profile-staleness does for one module.
 */
#include "stats/stats.h"

#include <assert.h>

#include "object/names/guid.h"

/* A little less than one of clang's pairs takes, for a guess at their number. */
#define USUAL_PAIR_BYTES 24

/* The keys that clang writes, in its order. */
enum known_key {
	STALE_FUNCTIONS,
	FUNCTIONS,
	STALE_SAMPLES,
	SAMPLES,
	RECOVERED_FUNCTIONS,
	RECOVERED_FUNCTION_SAMPLES,
	STALE_CALLSITES,
	RECOVERED_CALLSITES,
	CALLSITES,
	STALE_CALLSITE_SAMPLES,
	LAST_OF_MODULE, /* unrelated counters in clang 16 and 19, which share this place */
	UNKNOWN_KEY,
};

/* Each key's name in clang 16, then the one that clang 19 changed it to or added, if any. */
static const struct pd_bytes key_names[UNKNOWN_KEY][2] = {
	[STALE_FUNCTIONS] = { PD_LITERAL("NumMismatchedFuncHash"),
			      PD_LITERAL("NumStaleProfileFunc") },
	[FUNCTIONS] = { PD_LITERAL("TotalProfiledFunc") },
	[STALE_SAMPLES] = { PD_LITERAL("MismatchedFuncHashSamples"),
			    PD_LITERAL("MismatchedFunctionSamples") },
	[SAMPLES] = { PD_LITERAL("TotalFuncHashSamples"), PD_LITERAL("TotalFunctionSamples") },
	[RECOVERED_FUNCTIONS] = { { 0 }, PD_LITERAL("NumCallGraphRecoveredProfiledFunc") },
	[RECOVERED_FUNCTION_SAMPLES] = { { 0 }, PD_LITERAL("NumCallGraphRecoveredFuncSamples") },
	[STALE_CALLSITES] = { PD_LITERAL("NumMismatchedCallsites") },
	[RECOVERED_CALLSITES] = { { 0 }, PD_LITERAL("NumRecoveredCallsites") },
	[CALLSITES] = { PD_LITERAL("TotalProfiledCallsites") },
	[STALE_CALLSITE_SAMPLES] = { PD_LITERAL("MismatchedCallsiteSamples") },
	[LAST_OF_MODULE] = { PD_LITERAL("TotalCallsiteSamples"),
			     PD_LITERAL("RecoveredCallsiteSamples") },
};

#define SPELLINGS (2 * UNKNOWN_KEY)

/*
 * The key's index in key_names, counted through its rows: 2 * known_key, plus 1 for the newer name.
 * It is SPELLINGS for any other key. The search starts at `likely`, since keys come in order.
 */
static uint32_t find_spelling(struct pd_bytes key, uint32_t likely)
{
	for (uint32_t tries = 0; key.size && tries < SPELLINGS; tries++, likely++) {
		likely = likely < SPELLINGS ? likely : 0;
		if (pd_bytes_equal(key, key_names[likely / 2][likely % 2]))
			return likely;
	}
	return SPELLINGS;
}

static uint32_t spelling_of(struct pd_bytes key)
{
	return find_spelling(key, 0);
}

static uint32_t spelling_in(const struct pd_stat_pair *pair)
{
	return pair->clang_key ? pair->clang_key - 1 : SPELLINGS;
}

static enum known_key classify(struct pd_bytes key)
{
	return spelling_of(key) / 2;
}

/* The key's hash. Clang's own keys use their index instead, which is faster. */
static uint64_t key_id(struct pd_bytes key)
{
	const uint32_t spelling = spelling_of(key);
	return spelling / 2 == UNKNOWN_KEY ? pd_guid(key) : spelling;
}

uint32_t pd_stat_rank(struct pd_bytes key)
{
	const enum known_key known = classify(key);
	return known == UNKNOWN_KEY ? 0 : known + 1;
}

/* A module ends where a key repeats or where one of clang's keys is out of order. */
static struct pd_error *read_section(struct pd_stats *stats, const struct pd_section *section,
				     struct pd_u64map *last_module_of)
{
	if (!pd_vec_reserve(&stats->pairs, section->size / USUAL_PAIR_BYTES))
		return pd_no_memory();
	struct pd_cursor cur = pd_cursor_at(section, 0);
	enum known_key lowest_next = 0;
	uint32_t last_module_of_clangs[SPELLINGS] = { 0 };
	bool is_first = true;
	for (struct pd_stat_pair pair; pd_stat_next(&cur, &pair);) {
		if (!pd_stat_decode_label(&pair, &stats->label_text) ||
		    (pair.label.size && !pd_vec_push(&stats->labels, pair)))
			return pd_no_memory();
		if (pair.label.size)
			continue;
		const uint32_t spelling = find_spelling(pair.key, 2 * lowest_next);
		const enum known_key known = spelling / 2;
		pair.clang_key = known == UNKNOWN_KEY ? 0 : spelling + 1;
		uint32_t *last_module = pair.clang_key
						? &last_module_of_clangs[spelling]
						: pd_u64map_at(last_module_of, key_id(pair.key));
		if (!last_module)
			return pd_no_memory();
		if (is_first || *last_module == stats->modules.count || known < lowest_next) {
			if (!pd_vec_push(&stats->modules, stats->pairs.count))
				return pd_no_memory();
			lowest_next = 0;
			is_first = false;
		}
		if (known != UNKNOWN_KEY)
			lowest_next = known + 1;
		*last_module = (uint32_t)stats->modules.count;
		if (!pd_vec_push(&stats->pairs, pair))
			return pd_no_memory();
	}
	return pd_cursor_advise(&cur, PD_REBUILD);
}

struct pd_error *pd_stats_load(const struct pd_section *sections, size_t count,
			       struct pd_stats **ret)
{
	PD_AUTO(pd_stats) *stats = calloc(1, sizeof(*stats));
	if (!stats)
		return pd_no_memory();
	PD_SCOPED(pd_u64map) last_module_of = { 0 };
	for (size_t i = 0; i < count; i++)
		PD_TRY(read_section(stats, &sections[i], &last_module_of));
	if (stats->labels.count && !stats->modules.count && !pd_vec_push(&stats->modules, 0))
		return pd_no_memory();
	*ret = PD_TAKE(stats);
	return NULL;
}

void pd_stats_destroy(struct pd_stats *stats)
{
	if (!stats)
		return;
	pd_vec_free(&stats->pairs);
	pd_vec_free(&stats->modules);
	pd_vec_free(&stats->labels);
	pd_arena_deinit(&stats->label_text);
	free(stats);
}

/* Where `key` is or belongs in the table: its hash, or the next free one if two keys collide. */
static uint64_t slot_of(const struct pd_stat_sums *sums, struct pd_bytes key)
{
	for (uint64_t slot = key_id(key);; slot++) {
		const uint32_t index = pd_u64map_get(&sums->by_key, slot);
		if (index == PD_NONE || pd_bytes_equal(sums->keys.items[index].key, key))
			return slot;
	}
}

const struct pd_stat_sum *pd_stat_sums_find(const struct pd_stat_sums *sums, struct pd_bytes key)
{
	const uint32_t index = pd_u64map_get(&sums->by_key, slot_of(sums, key));
	return index == PD_NONE ? NULL : &sums->keys.items[index];
}

static bool add_label(struct pd_stat_sums *sums, const struct pd_stat_pair *pair)
{
	for (uint64_t slot = pd_hash_mix(pd_guid(pair->key)) ^ pd_guid(pair->label);; slot++) {
		uint32_t *index = pd_u64map_at(&sums->by_label, slot);
		if (!index)
			return false;
		if (*index == PD_NONE) {
			const struct pd_stat_pair copy = {
				.key = pd_arena_copy(&sums->text, pair->key),
				.label = pd_arena_copy(&sums->text, pair->label),
			};
			if (!copy.key.data || !copy.label.data || !pd_vec_push(&sums->labels, copy))
				return false;
			*index = (uint32_t)sums->labels.count - 1;
		}
		const struct pd_stat_pair *known = &sums->labels.items[*index];
		if (pd_bytes_equal(known->key, pair->key) &&
		    pd_bytes_equal(known->label, pair->label))
			return true;
	}
}

/* The index in sums->keys of `key`, which is added if it is new. PD_NONE when memory runs out. */
static uint32_t index_of(struct pd_stat_sums *sums, struct pd_bytes key)
{
	uint32_t *index = pd_u64map_at(&sums->by_key, slot_of(sums, key));
	if (index && *index == PD_NONE) {
		key = pd_arena_copy(&sums->text, key);
		if (key.data && pd_vec_push(&sums->keys, (struct pd_stat_sum){ .key = key }))
			*index = (uint32_t)sums->keys.count - 1;
	}
	return index ? *index : PD_NONE;
}

/* `known` has the index of each of clang's keys that was met, so that each is sought only once. */
static bool add_pair(struct pd_stat_sums *sums, const struct pd_stat_pair *pair,
		     uint32_t known[SPELLINGS + 1])
{
	uint32_t *index = &known[pair->clang_key];
	if (!pair->clang_key || *index == PD_NONE)
		*index = index_of(sums, pair->key);
	if (*index == PD_NONE)
		return false;
	struct pd_stat_sum *sum = &sums->keys.items[*index];
	sum->value += pair->value;
	sum->numbers += pair->is_number;
	sum->non_numbers += !pair->is_number;
	if (pair->is_number)
		return true;
	const struct pd_bytes stored = pd_arena_copy(&sums->text, pair->stored);
	return stored.data &&
	       pd_vec_push(&sums->non_numbers,
			   (struct pd_stat_pair){ .key = sum->key, .stored = stored });
}

/*
 * Whether a module counts call sites but has neither of the keys that their samples are divided by.
 */
static bool lacks_total(const struct pd_stat_pair *pairs, size_t count)
{
	bool has_callsites = false;
	for (size_t i = 0; i < count; i++) {
		const uint32_t spelling = spelling_in(&pairs[i]);
		const enum known_key known = spelling / 2;
		if (spelling == 2 * LAST_OF_MODULE || spelling == 2 * SAMPLES + 1)
			return false;
		has_callsites |= known >= CALLSITES && known != UNKNOWN_KEY && pairs[i].value;
	}
	return has_callsites;
}

struct pd_error *pd_stat_sums_add(struct pd_stat_sums *sums, const struct pd_stats *stats,
				  size_t first, size_t end)
{
	assert(end <= stats->modules.count);
	uint32_t known[SPELLINGS + 1];
	memset(known, 0xff, sizeof(known));
	for (size_t module = first; module < end; module++) {
		const size_t start = stats->modules.items[module];
		const size_t count = pd_stats_module_end(stats, module) - start;
		for (size_t i = 0; i < count; i++) {
			if (!add_pair(sums, &stats->pairs.items[start + i], known))
				return pd_no_memory();
		}
		sums->modules++;
		sums->modules_without_total +=
			count && lacks_total(&stats->pairs.items[start], count);
	}
	for (size_t i = 0; end == stats->modules.count && i < stats->labels.count; i++) {
		if (!add_label(sums, &stats->labels.items[i]))
			return pd_no_memory();
	}
	return NULL;
}

void pd_stat_sums_deinit(struct pd_stat_sums *sums)
{
	pd_vec_free(&sums->keys);
	pd_vec_free(&sums->non_numbers);
	pd_vec_free(&sums->labels);
	pd_u64map_deinit(&sums->by_key);
	pd_u64map_deinit(&sums->by_label);
	pd_arena_deinit(&sums->text);
	*sums = (struct pd_stat_sums){ 0 };
}

/* A formula names the keys that it adds up as a set of bits, one for each name in key_names. */
#define OLD(key) (1u << (2 * (key)))
#define NEW(key) (2u << (2 * (key)))
#define BOTH(key) (OLD(key) | NEW(key))

/* The formulas of -report-profile-staleness. Clang 19 divides call-site samples by all samples. */
static const struct {
	const char *name;
	uint32_t numerator, denominator;
} formulas[PD_RATIO_COUNT] = {
	[PD_STALE_FUNCTIONS] = { "stale-functions", BOTH(STALE_FUNCTIONS), BOTH(FUNCTIONS) },
	[PD_STALE_SAMPLES] = { "stale-samples", BOTH(STALE_SAMPLES), BOTH(SAMPLES) },
	[PD_STALE_CALLSITES] = { "stale-callsites",
				 BOTH(STALE_CALLSITES) | NEW(RECOVERED_CALLSITES),
				 BOTH(CALLSITES) },
	[PD_STALE_CALLSITE_SAMPLES] = { "stale-callsite-samples",
					BOTH(STALE_CALLSITE_SAMPLES) | NEW(LAST_OF_MODULE),
					OLD(LAST_OF_MODULE) | NEW(SAMPLES) },
	[PD_RECOVERED_CALLSITES] = { "recovered-callsites", NEW(RECOVERED_CALLSITES),
				     BOTH(STALE_CALLSITES) | NEW(RECOVERED_CALLSITES) },
	[PD_RECOVERED_CALLSITE_SAMPLES] = { "recovered-callsite-samples", NEW(LAST_OF_MODULE),
					    BOTH(STALE_CALLSITE_SAMPLES) | NEW(LAST_OF_MODULE) },
	[PD_RECOVERED_FUNCTIONS] = { "recovered-functions", NEW(RECOVERED_FUNCTIONS),
				     BOTH(FUNCTIONS) },
	[PD_RECOVERED_FUNCTION_SAMPLES] = { "recovered-function-samples",
					    NEW(RECOVERED_FUNCTION_SAMPLES), BOTH(SAMPLES) },
};

const char *pd_ratio_name(enum pd_ratio_id id)
{
	return formulas[id].name;
}

/*
 * The first note's cause is in LLVM's SampleProfileMatcher::countMismatchedCallsiteSamples, which
 * also visits the calls inside an inlined call that it has counted.
 */
const char *pd_ratio_note(const struct pd_ratio *ratio)
{
	if (!ratio->name || ratio->unknown || ratio->numerator <= ratio->denominator)
		return NULL;
	if (!strcmp(ratio->name, formulas[PD_STALE_CALLSITE_SAMPLES].name))
		return "over 100%, since clang counts the samples of an inlined call again at each recovered call around it";
	return "over 100%, since the parts exceed their total: the profile's totals were scaled or trimmed, or the stats were edited";
}

static struct pd_stat_sum sum_of(const struct pd_stat_sums *sums, uint32_t keys)
{
	struct pd_stat_sum total = { 0 };
	for (uint32_t bit = 0; bit < 2 * UNKNOWN_KEY; bit++) {
		const struct pd_bytes name = key_names[bit / 2][bit % 2];
		const struct pd_stat_sum *sum =
			name.size && (keys >> bit & 1) ? pd_stat_sums_find(sums, name) : NULL;
		if (sum) {
			total.value += sum->value;
			total.numbers += sum->numbers;
			total.non_numbers += sum->non_numbers;
		}
	}
	return total;
}

struct pd_ratio pd_stat_ratio(const struct pd_stat_sums *sums, enum pd_ratio_id id)
{
	const struct pd_stat_sum part = sum_of(sums, formulas[id].numerator);
	const struct pd_stat_sum whole = sum_of(sums, formulas[id].denominator);
	const bool is_partial = id == PD_STALE_CALLSITE_SAMPLES && sums->modules_without_total;
	struct pd_ratio ratio = {
		.name = formulas[id].name,
		.numerator = part.value,
		.denominator = whole.value,
		.has_numerator = part.numbers && !part.non_numbers,
		.has_denominator = whole.numbers && !whole.non_numbers && !is_partial,
	};
	if (part.non_numbers || whole.non_numbers)
		ratio.unknown = "one of its values is not a number";
	else if (!ratio.has_numerator)
		ratio.unknown = id <= PD_STALE_SAMPLES
					? "not stored: only a probe-based profile gives it"
					: "not stored";
	else if (!ratio.has_denominator)
		ratio.unknown = "the total was not stored, as with a line-based profile";
	else if (!ratio.denominator)
		ratio.unknown = "nothing was counted";
	return ratio;
}
