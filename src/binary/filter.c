#include "binary/filter.h"

#include <fnmatch.h>

#include "codec/demangle.h"
#include "codec/guid.h"

struct matcher {
	struct pd_filter *filter;
	const char *pattern;
	bool is_glob;
	bool matched, failed;
	struct pd_sink text;
};

static void add(struct matcher *matcher, uint64_t guid)
{
	uint32_t *slot = pd_u64map_at(&matcher->filter->guids, guid);
	if (slot)
		*slot = 0;
	matcher->matched = true;
	matcher->failed |= !slot;
}

static void put_unchanged(struct pd_bytes name, struct pd_sink *memory)
{
	pd_put_bytes(memory, name);
}

/* A demangled name may hold * and [, so it is first taken literally. */
static bool matches(struct matcher *matcher, struct pd_bytes name,
		    void (*spell)(struct pd_bytes, struct pd_sink *))
{
	matcher->text.size = 0;
	spell(name, &matcher->text);
	pd_put_char(&matcher->text, '\0');
	const char *text = (const char *)matcher->text.data;
	return !matcher->text.error && (!strcmp(text, matcher->pattern) ||
					(matcher->is_glob && !fnmatch(matcher->pattern, text, 0)));
}

static void try_name(struct matcher *matcher, uint64_t guid, struct pd_bytes name)
{
	if (matches(matcher, name, put_unchanged) || matches(matcher, name, pd_demangle_short) ||
	    ((matcher->is_glob || strchr(matcher->pattern, '(')) &&
	     matches(matcher, name, pd_demangle)))
		add(matcher, guid);
}

/* Records without a descriptor or a symbol are shown by GUID, so any GUID may be meant. */
static bool parse_guid(struct pd_bytes text, uint64_t *ret)
{
	const bool has_prefix = pd_bytes_starts(text, "0x") || pd_bytes_starts(text, "0X");
	return (text.size == 16 && !has_prefix && pd_parse_hex(text, ret)) ||
	       pd_parse_number(text, ret);
}

struct pd_error *pd_filter_add(struct pd_filter *filter, struct pd_binary *binary,
			       const char *pattern)
{
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	const struct pd_descriptors *names = pd_binary_names(binary);
	struct matcher matcher = { .filter = filter,
				   .pattern = pattern,
				   .is_glob = strpbrk(pattern, "*?[") };

	uint64_t guid = pd_guid(pd_bytes_of(pattern));
	if (pd_descriptor_of(names, guid) || pd_symbol_named(symbols, guid) ||
	    parse_guid(pd_bytes_of(pattern), &guid)) {
		add(&matcher, guid);
	} else {
		pd_vec_each(descriptor, &names->list) {
			if (!descriptor->is_repeat)
				try_name(&matcher, descriptor->desc.guid, descriptor->desc.name);
		}
		pd_vec_each(symbol, &symbols->list) {
			if (!pd_descriptor_of(names, symbol->guid))
				try_name(&matcher, symbol->guid, symbol->name);
		}
	}
	pd_sink_deinit(&matcher.text);
	if (matcher.failed || matcher.text.error)
		return pd_no_memory();
	if (!matcher.matched)
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no function matches '%s'; --descriptors lists the names",
			pd_binary_elf(binary)->path, pattern);
	return NULL;
}

void pd_filter_deinit(struct pd_filter *filter)
{
	pd_u64map_deinit(&filter->guids);
}
