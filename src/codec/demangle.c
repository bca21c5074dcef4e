#include "codec/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/bounds.h"

/* libiberty keeps a C++ name's parts on the stack, so longer names are left as they are. */
#define LONGEST_MANGLED 8192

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

static void demangle(struct pd_bytes name, int options, struct pd_sink *memory)
{
	struct collector collector = { .sink = memory, .start = memory->size };
	if (name.size < LONGEST_MANGLED && pd_bytes_starts(name, "_") &&
	    !memchr(name.data, 0, name.size)) {
		char terminated[LONGEST_MANGLED];
		memcpy(terminated, name.data, name.size);
		terminated[name.size] = '\0';
		if (try_demanglers(terminated, options, &collector))
			return;
	}
	memory->size = collector.start;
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
