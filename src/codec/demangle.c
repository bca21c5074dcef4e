#include "codec/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/bounds.h"

struct collector {
	struct pd_sink *sink;
	size_t start;
	jmp_buf too_long;
};

/* Back-references let a short name expand exponentially. The callback API allocates nothing. */
static void collect(const char *text, size_t size, void *context)
{
	struct collector *collector = context;
	pd_put_data(collector->sink, text, size);
	if (collector->sink->error || collector->sink->size - collector->start > PD_MAX_NAME_BYTES)
		longjmp(collector->too_long, 1);
}

static bool try_demanglers(const char *name, int options, struct collector *collector)
{
	if (setjmp(collector->too_long))
		return false;
	/* Rust first: its older names are also valid C++, and would keep their hash. */
	if (rust_demangle_callback(name, options, collect, collector))
		return true;
	collector->sink->size = collector->start;
	return cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, collect,
					  collector);
}

static bool try_name(const char *name, int options, struct collector *collector)
{
	if (try_demanglers(name, options, collector))
		return true;
	collector->sink->size = collector->start;
	return false;
}

static void discard(const char *text, size_t size, void *context)
{
	(void)text;
	(void)size;
	(void)context;
}

/*
 * Whether the text is a whole mangled type. It is tried as a local name's return type, which is
 * parsed but not printed, after enough template arguments for its back-references to be valid.
 */
static bool is_type(const char *text, size_t size)
{
	enum {
		ARGUMENTS = 500
	};
	char name[PD_MAX_MANGLED_BYTES + 2 * ARGUMENTS + sizeof("_ZZ1fIEvE1x")];
	char *end = stpcpy(name, "_ZZ1fI");
	for (size_t i = 0; i < ARGUMENTS; i++)
		end = stpcpy(end, "1a");
	stpcpy(mempcpy(stpcpy(end, "E"), text, size), "vE1x");
	return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, discard, NULL);
}

/* The E that ends the literal at `text`, such as Li0E, LDn0E or LPv0E; or NULL. */
static char *literal_end(char *text)
{
	char *end = text + 1;
	end += strspn(end, "PKD");
	end += *end == 'S' ? strcspn(end, "_") : 0;
	end += *end != '\0';
	end += strspn(end, "n0123456789");
	return *end == 'E' ? end : NULL;
}

/*
 * Clang 18 and later write the type of a dependent template argument, as enable_if has, before its
 * value: "Tn TYPE VALUE". libiberty does not know that, so it is turned into a cast,
 * "X cv TYPE VALUE E", which keeps every back-reference and argument in its place.
 */
static bool turn_typed_arguments_into_casts(char name[PD_MAX_MANGLED_BYTES])
{
	size_t tries = PD_MAX_DEMANGLING_TRIES, size = strlen(name);
	bool has_changed = false;
	/* From the last, since one may be within the type of another. */
	for (char *mark = name + size; mark-- > name && size + 3 < PD_MAX_MANGLED_BYTES;) {
		if (mark[0] != 'T' || mark[1] != 'n')
			continue;
		char *type = mark + 2, *end = NULL;
		for (char *value = type; !end && tries && (value = strchr(value, 'L')); value++) {
			end = literal_end(value);
			tries -= end != NULL;
			end = end && is_type(type, (size_t)(value - type)) ? end : NULL;
		}
		if (!end)
			continue;
		memmove(end + 2, end, strlen(end) + 1);
		end[1] = 'E';
		memmove(type + 1, type, (size_t)(end - type));
		memcpy(mark, (char[]){ 'X', 'c', 'v' }, 3);
		size += 2;
		has_changed = true;
	}
	return has_changed;
}

static void demangle(struct pd_bytes name, int options, struct pd_sink *memory)
{
	struct collector collector = { .sink = memory, .start = memory->size };
	if (name.size < PD_MAX_MANGLED_BYTES && pd_bytes_starts(name, "_") &&
	    !memchr(name.data, 0, name.size)) {
		char terminated[PD_MAX_MANGLED_BYTES];
		memcpy(terminated, name.data, name.size);
		terminated[name.size] = '\0';
		if (try_name(terminated, options, &collector) ||
		    (turn_typed_arguments_into_casts(terminated) &&
		     try_name(terminated, options, &collector)))
			return;
	}
	pd_put_bytes(memory, name);
}

void pd_demangle(struct pd_bytes name, struct pd_sink *memory)
{
	demangle(name, DMGL_PARAMS | DMGL_ANSI, memory);
}

void pd_demangle_short(struct pd_bytes name, struct pd_sink *memory)
{
	struct pd_bytes suffix;
	pd_bytes_cut(name, ".__uniq.", &name, &suffix);
	pd_bytes_cut(name, ".llvm.", &name, &suffix);
	demangle(name, DMGL_NO_OPTS, memory);
}
