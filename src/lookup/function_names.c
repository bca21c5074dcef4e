/*
 * Demangling every name in several ways for each pattern would be slow. So the functions are sorted
 * once by their plain name, which all spellings share: it is "Get" for both _ZN2db5Table3GetEi and
 * Table::Get(int). Only those with the pattern's plain name are compared in full. A glob has no
 * plain name, and is compared with every function.
 *
 * Thousands of methods can share a plain name. When such a name is sought again, its functions are
 * also filed under every ending of every spelling, so that a pattern meets only those that fit it.
 */
#include "lookup/function_names.h"

#include <fnmatch.h>

#include "binary/probe_tables.h"
#include "object/names/demangle.h"
#include "object/names/guid.h"
#include "object/names/short_name.h"

#define MANY_NAMESAKES 16

/* A link in the chain of the functions whose name ends in the same way. */
struct pd_ending {
	uint32_t function, next;
};

struct pd_named_guid {
	uint64_t guid;
	struct pd_bytes name;
};

/* How a pattern matches a name, from best to worst. Only the best matches are kept. */
enum fit {
	WHOLE,
	ENDING,
	NO_FIT
};

/* Writes one spelling of a linkage name, such as its demangled form. */
typedef void spelling(struct pd_bytes name, struct pd_sink *memory);

void pd_function_names_deinit(struct pd_function_names *names)
{
	pd_vec_free(&names->functions);
	pd_vec_free(&names->by_plain_name);
	pd_u64map_deinit(&names->searches);
	pd_u64map_deinit(&names->by_ending);
	pd_vec_free(&names->endings);
	pd_u64map_deinit(&names->by_pattern);
	pd_vec_free(&names->found);
	pd_vec_free(&names->matches);
	pd_sink_deinit(&names->pattern);
	pd_sink_deinit(&names->text);
	pd_sink_deinit(&names->scratch);
}

struct pd_guid_readings pd_parse_guid(struct pd_bytes text)
{
	struct pd_guid_readings readings = { 0 };
	const bool has_prefix = pd_bytes_starts(text, "0x") || pd_bytes_starts(text, "0X");
	if (text.size == 16 && !has_prefix && pd_parse_hex(text, &readings.items[0]))
		readings.count++;
	if (pd_parse_number(text, &readings.items[readings.count]) &&
	    (!readings.count || readings.items[0] != readings.items[1]))
		readings.count++;
	return readings;
}

static void as_it_is(struct pd_bytes name, struct pd_sink *memory)
{
	pd_put_bytes(memory, name);
}

/* The name in that spelling, followed by a NUL. It is valid until the next call. */
static struct pd_bytes spell(struct pd_function_names *names, struct pd_bytes name, spelling *how)
{
	names->text.size = 0;
	how(name, &names->text);
	pd_put_char(&names->text, '\0');
	return names->text.error ? pd_bytes_of("")
				 : pd_bytes_head(pd_sink_bytes(&names->text), names->text.size - 1);
}

/* The hash of what all spellings of a name have in common: its plain name, without suffixes. */
static uint64_t key_of(struct pd_function_names *names, struct pd_bytes name)
{
	return pd_guid(pd_without_suffixes(pd_plain_name(spell(names, name, pd_short_name))));
}

static struct pd_error *load(struct pd_function_names *names, const struct pd_symbols *symbols)
{
	const struct pd_descriptors *descriptors = pd_binary_names(names->binary);
	if (!pd_vec_reserve(&names->functions, descriptors->list.count + symbols->list.count))
		return pd_no_memory();
	pd_vec_each(descriptor, &descriptors->list) {
		if (!descriptor->is_repeat)
			names->functions.items[names->functions.count++] =
				(struct pd_named_guid){ descriptor->desc.guid,
							descriptor->desc.name };
	}
	pd_vec_each(symbol, &symbols->list) {
		if (!pd_descriptor_of(descriptors, symbol->guid) &&
		    pd_symbol_named(symbols, symbol->guid) == symbol)
			names->functions.items[names->functions.count++] =
				(struct pd_named_guid){ symbol->guid, symbol->name };
	}
	names->is_loaded = true;
	return NULL;
}

static struct pd_error *index_plain_names(struct pd_function_names *names)
{
	if (!pd_vec_reserve(&names->by_plain_name, names->functions.count))
		return pd_no_memory();
	for (uint32_t i = 0; i < names->functions.count; i++)
		names->by_plain_name.items[names->by_plain_name.count++] =
			(struct pd_keyed){ key_of(names, names->functions.items[i].name), i };
	return pd_vec_sort_by_key(&names->by_plain_name) ? NULL : pd_no_memory();
}

/*
 * Whether `pattern` is `text`, or its end after a :: or a space. Spaces are not compared, because
 * demanglers differ in them.
 */
static bool is_ending(struct pd_bytes pattern, struct pd_bytes text)
{
	size_t rest = text.size;
	for (size_t i = pattern.size; i--;) {
		if (pattern.data[i] == ' ')
			continue;
		while (rest && text.data[rest - 1] == ' ')
			rest--;
		if (!rest || text.data[--rest] != pattern.data[i])
			return false;
	}
	return !rest || text.data[rest - 1] == ':' || text.data[rest - 1] == ' ';
}

struct search {
	struct pd_function_names *names;
	struct pd_bytes pattern; /* followed by a NUL */
	bool is_glob, has_parameters;
	size_t first; /* where this search's results start in names->matches */
	enum fit best;
};

/* A demangled name may hold * and [, so it is first taken literally. */
static bool is_whole(const struct search *search, struct pd_bytes text)
{
	return pd_bytes_equal(text, search->pattern) ||
	       (search->is_glob &&
		!fnmatch((const char *)search->pattern.data, (const char *)text.data, 0));
}

static enum fit fit_of(const struct search *search, struct pd_bytes name)
{
	struct pd_function_names *names = search->names;
	const struct pd_bytes pattern = search->pattern;
	if (is_whole(search, spell(names, name, as_it_is)) ||
	    is_whole(search, spell(names, name, pd_demangle_short)) ||
	    ((search->is_glob || search->has_parameters) &&
	     is_whole(search, spell(names, name, pd_demangle))))
		return WHOLE;
	if (search->best == WHOLE)
		return NO_FIT;
	names->scratch.size = 0;
	pd_put_stable_name(name, &names->scratch);
	const struct pd_bytes stem = pd_sink_bytes(&names->scratch);
	if (pd_bytes_equal(pattern, stem) ||
	    is_ending(pattern, spell(names, stem, pd_demangle_short)) ||
	    (search->has_parameters && is_ending(pattern, spell(names, stem, pd_demangle))))
		return ENDING;
	const struct pd_bytes brief = spell(names, name, pd_short_name);
	return is_ending(pattern, brief) || is_whole(search, brief) ||
			       is_whole(search, pd_plain_name(brief))
		       ? ENDING
		       : NO_FIT;
}

static struct pd_error *try_function(struct search *search, const struct pd_named_guid *function)
{
	struct pd_function_names *names = search->names;
	const enum fit fit = fit_of(search, function->name);
	if (fit == NO_FIT || fit > search->best)
		return NULL;
	if (fit < search->best)
		names->matches.count = search->first;
	search->best = fit;
	const struct pd_bytes brief = spell(names, function->name, pd_short_name);
	const struct pd_function_match match = { function->guid, pd_has_suffix(brief) };
	return pd_vec_push(&names->matches, match) ? NULL : pd_no_memory();
}

/* Texts are hashed from their end, and without spaces, as is_ending compares them. */
static uint64_t hash_earlier_byte(uint64_t hash, uint8_t byte)
{
	return byte == ' ' ? hash : pd_hash_mix(hash + byte);
}

static bool enter_endings(struct pd_function_names *names, uint64_t key, uint32_t function,
			  struct pd_bytes text)
{
	for (size_t i = text.size; i--;) {
		key = hash_earlier_byte(key, text.data[i]);
		if (i && text.data[i - 1] != ':' && text.data[i - 1] != ' ')
			continue;
		uint32_t *first = pd_u64map_at(&names->by_ending, key);
		if (first && *first != PD_NONE && names->endings.items[*first].function == function)
			continue;
		if (!first || !pd_vec_push(&names->endings, (struct pd_ending){ function, *first }))
			return false;
		*first = (uint32_t)names->endings.count - 1;
	}
	return true;
}

/*
 * Enters a function, whose plain name has `key`, in the table under each text that fit_of compares.
 */
static bool enter_function(struct pd_function_names *names, uint64_t key, uint32_t function)
{
	static spelling *const spellings[] = { as_it_is, pd_demangle_short, pd_demangle };
	const struct pd_bytes name = names->functions.items[function].name;
	names->scratch.size = 0;
	pd_put_stable_name(name, &names->scratch);
	const struct pd_bytes stem = pd_sink_bytes(&names->scratch);
	bool succeeded = enter_endings(names, key, function, spell(names, name, pd_short_name));
	for (size_t i = 0; i < PD_COUNT(spellings); i++) {
		succeeded &= enter_endings(names, key, function, spell(names, name, spellings[i]));
		if (stem.size != name.size)
			succeeded &= enter_endings(names, key, function,
						   spell(names, stem, spellings[i]));
	}
	return succeeded;
}

/* Tries the functions whose plain name has `key`. */
static struct pd_error *try_namesakes(struct search *search, uint64_t key)
{
	struct pd_function_names *names = search->names;
	const struct pd_keyed *sorted = names->by_plain_name.items;
	const size_t first = pd_vec_count_below(&names->by_plain_name, key);
	const size_t end = pd_vec_count_up_to(&names->by_plain_name, key);
	uint32_t *searches = pd_u64map_at(&names->searches, key);
	if (!searches)
		return pd_no_memory();
	*searches = *searches == PD_NONE ? 1 : *searches + 1;
	if (end - first < MANY_NAMESAKES || *searches == 1) {
		for (size_t i = first; i < end; i++)
			PD_TRY(try_function(search, &names->functions.items[sorted[i].index]));
		return NULL;
	}
	/* Backwards, so that each chain ends up in the order of the functions. */
	for (size_t i = end; *searches == 2 && i-- > first;) {
		if (!enter_function(names, key, sorted[i].index))
			return pd_no_memory();
	}
	for (size_t i = search->pattern.size; i--;)
		key = hash_earlier_byte(key, search->pattern.data[i]);
	for (uint32_t at = pd_u64map_get(&names->by_ending, key); at != PD_NONE;
	     at = names->endings.items[at].next)
		PD_TRY(try_function(search,
				    &names->functions.items[names->endings.items[at].function]));
	return NULL;
}

static struct pd_error *search_names(struct pd_function_names *names, struct pd_bytes pattern)
{
	names->pattern.size = 0;
	pd_put_bytes(&names->pattern, pattern);
	pd_put_char(&names->pattern, '\0');
	if (names->pattern.error)
		return pd_no_memory();
	const char *text = (const char *)names->pattern.data;
	struct search search = { .names = names,
				 .pattern = { names->pattern.data, pattern.size },
				 .is_glob = strpbrk(text, "*?["),
				 .has_parameters = strchr(text, '('),
				 .first = names->matches.count,
				 .best = NO_FIT };
	if (search.is_glob) {
		pd_vec_each(function, &names->functions)
			PD_TRY(try_function(&search, function));
		return NULL;
	}
	if (!names->by_plain_name.count)
		PD_TRY(index_plain_names(names));
	return try_namesakes(&search, key_of(names, pattern));
}

/* Appends the matches of a pattern that has not been asked for before. `guid` is its hash. */
static struct pd_error *find_anew(struct pd_function_names *names, struct pd_bytes pattern,
				  uint64_t guid)
{
	bool is_linkage_name;
	PD_TRY(pd_binary_names_function(names->binary, guid, &is_linkage_name));
	if (is_linkage_name)
		return pd_vec_push(&names->matches, (struct pd_function_match){ guid, false })
			       ? NULL
			       : pd_no_memory();
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(names->binary, &symbols));
	if (!names->is_loaded)
		PD_TRY(load(names, symbols));
	PD_TRY(search_names(names, pattern));
	return names->text.error || names->scratch.error ? pd_no_memory() : NULL;
}

struct pd_error *pd_function_names_find(struct pd_function_names *names, struct pd_bytes pattern,
					struct pd_function_matches *ret)
{
	const uint64_t guid = pd_guid(pattern);
	uint32_t *number = pd_u64map_at(&names->by_pattern, guid);
	if (!number)
		return pd_no_memory();
	if (*number == PD_NONE) {
		const size_t first = names->matches.count;
		PD_TRY(find_anew(names, pattern, guid));
		if (!pd_vec_push(&names->found, (struct pd_slice){ first, names->matches.count }))
			return pd_no_memory();
		*number = (uint32_t)names->found.count - 1;
	}
	const struct pd_slice found = names->found.items[*number];
	const size_t count = found.end - found.first;
	*ret = (struct pd_function_matches){ count ? names->matches.items + found.first : NULL,
					     count };
	return NULL;
}
