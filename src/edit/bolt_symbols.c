/*
 * Symbols are paired by name. But objcopy may have renamed some, before or after BOLT:
 *
 * - If no name is in both files, all may have been given one prefix, which is then left off.
 * - Otherwise the few that are left on each side are compared by their code. If the input has f and
 *   g left, and the output x and y, then f goes with x if it fits x and not y, and g does not
 *   fit x.
 */
#include "edit/bolt_symbols.h"

#include "base/bounds.h"
#include "object/names/guid.h"

static size_t count_named(const struct pd_symbols *symbols, uint64_t guid)
{
	size_t count = 0;
	pd_symbols_each(symbol, symbols, guid)
		count++;
	return count;
}

/*
 * BOLT keeps the order of symbols, so the nth of a name goes with the nth. If the two files have
 * different numbers of them, none of that name is paired. False if nothing was paired.
 */
static bool pair_by_name(const struct pd_symbols *before, const struct pd_symbols *after,
			 size_t prefix, const struct pd_symbol **counterparts)
{
	bool has_paired = false;
	pd_vec_each(first, &after->list) {
		if (first != pd_symbol_named(after, first->guid))
			continue;
		const uint64_t guid =
			prefix ? pd_guid(pd_bytes_skip(first->name, prefix)) : first->guid;
		if (count_named(before, guid) != count_named(after, first->guid))
			continue;
		const struct pd_symbol *counterpart = first;
		pd_symbols_each(symbol, before, guid) {
			counterparts[symbol - before->list.items] = counterpart;
			counterpart = pd_symbol_number(after, counterpart->same_name);
			if (!counterpart)
				break;
		}
		has_paired = true;
	}
	return has_paired;
}

/* How many bytes all the names start with. */
static size_t common_prefix(const struct pd_symbols *symbols)
{
	size_t length = symbols->list.count ? symbols->list.items[0].name.size : 0;
	pd_vec_each(symbol, &symbols->list) {
		size_t same = 0;
		while (same < PD_MIN(length, symbol->name.size) &&
		       symbol->name.data[same] == symbols->list.items[0].name.data[same])
			same++;
		length = same;
	}
	return length;
}

/* Whether the name is one of either file's with suffixes added, as BOLT makes f.cold.0 of f. */
static bool is_derived(const struct pd_symbols *before, const struct pd_symbols *after,
		       struct pd_bytes name)
{
	for (size_t i = 0; i < PD_MAX_SUFFIXES && pd_drop_suffix(&name); i++) {
		if (pd_symbol_named(before, pd_guid(name)) || pd_symbol_named(after, pd_guid(name)))
			return true;
	}
	return false;
}

/* The symbols whose name is not in the other file. `count` may exceed what is stored. */
struct leftovers {
	const struct pd_symbol *items[PD_MAX_RENAMED_SYMBOLS];
	size_t count;
};

static void add_leftover(struct leftovers *list, const struct pd_symbol *symbol)
{
	if (list->count++ < PD_MAX_RENAMED_SYMBOLS)
		list->items[list->count - 1] = symbol;
}

/* Pairs the symbols that are left over on each side, where the code allows only one partner. */
static struct pd_error *pair_by_code(const struct pd_symbols *before,
				     const struct pd_symbols *after, pd_code_test *test,
				     void *context, const struct pd_symbol **counterparts)
{
	_Static_assert(PD_MAX_RENAMED_SYMBOLS <= 64, "a set of leftovers is a uint64_t");
	struct leftovers old = { .count = 0 }, new = { .count = 0 };
	pd_vec_each(symbol, &before->list) {
		if (!counterparts[symbol - before->list.items])
			add_leftover(&old, symbol);
	}
	pd_vec_each(symbol, &after->list) {
		if (old.count && !pd_symbol_named(before, symbol->guid) &&
		    !is_derived(before, after, symbol->name))
			add_leftover(&new, symbol);
	}
	if (old.count > PD_MAX_RENAMED_SYMBOLS || new.count > PD_MAX_RENAMED_SYMBOLS)
		return NULL;
	uint64_t fitting[PD_MAX_RENAMED_SYMBOLS] = { 0 }, taken = 0, contested = 0;
	for (size_t i = 0; i < old.count; i++) {
		for (size_t j = 0; j < new.count; j++) {
			bool fits;
			PD_TRY(test(context, old.items[i], new.items[j], &fits));
			fitting[i] |= (uint64_t)fits << j;
		}
		contested |= taken & fitting[i];
		taken |= fitting[i];
	}
	for (size_t i = 0; i < old.count; i++) {
		if (__builtin_popcountll(fitting[i]) == 1 && !(fitting[i] & contested))
			counterparts[old.items[i] - before->list.items] =
				new.items[__builtin_ctzll(fitting[i])];
	}
	return NULL;
}

struct pd_error *pd_pair_symbols(const struct pd_symbols *before, const struct pd_symbols *after,
				 pd_code_test *test, void *context,
				 const struct pd_symbol **counterparts)
{
	if (pair_by_name(before, after, 0, counterparts))
		return pair_by_code(before, after, test, context, counterparts);
	const size_t old = common_prefix(before), new = common_prefix(after);
	if (new > old)
		pair_by_name(before, after, new - old, counterparts);
	return NULL;
}
