/*
 * Demangling with libiberty. Its callback interface is tried first, for Rust and then for C++. A
 * C++ name that it rejects may use a mangling newer than the library: that one is patched, parsed
 * into a tree, and printed from the tree. What still fails is shown as it is.
 */
#include "object/names/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/bounds.h"
#include "object/names/suffixes.h"

/* Receives the demangler's text, and abandons the demangler when there is too much. */
struct collector {
	struct pd_sink *sink;
	/* The sink's size before this name, to which a failed attempt goes back. */
	size_t start;
	jmp_buf too_long;
};

/*
 * Back-references let a short name expand exponentially, so the output is limited. Jumping out of
 * the demangler leaks nothing, because its callback interface does not allocate.
 */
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

/*
 * Clang 18 and later declare some template parameters before their argument: "Tn TYPE" for a value,
 * "Ty" for a type and "Tp" for a pack. libiberty does not know these, so each is parsed as one more
 * argument, a decimal type that clang never writes, and then taken out of the tree.
 */
static void disguise_declarations(char *name)
{
	for (char *at = name; (at = strchr(at, 'T')); at++) {
		if (at[1] == 'n' || at[1] == 'p' || at[1] == 'y')
			memcpy(at, (char[]){ 'D', at[1] == 'n' ? 'e' : 'd' }, 2);
	}
}

static bool is_builtin(const struct demangle_component *node, const char *name)
{
	struct demangle_component builtin;
	return node && node->type == DEMANGLE_COMPONENT_BUILTIN_TYPE &&
	       cplus_demangle_fill_builtin_type(&builtin, name) &&
	       node->u.s_builtin.type == builtin.u.s_builtin.type;
}

/*
 * Removes from the front of an argument list what disguise_declarations made of a declaration:
 * decimal128 and the type after it for "Tn", or decimal64 alone for "Ty" and "Tp".
 */
static void drop_declaration(struct demangle_component *list)
{
	const struct demangle_component *rest = list->u.s_binary.right;
	if (rest && is_builtin(list->u.s_binary.left, "decimal128"))
		rest = rest->u.s_binary.right;
	else if (!is_builtin(list->u.s_binary.left, "decimal64"))
		return;
	if (rest)
		*list = *rest;
}

/*
 * Removes template arguments for a short name. libiberty cannot print a conversion operator whose
 * type refers to the operator's own template arguments, so those references become "auto".
 */
static void drop_arguments(struct demangle_component *node)
{
	if (node->type == DEMANGLE_COMPONENT_TEMPLATE)
		*node = *node->u.s_binary.left;
	else if (node->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM)
		cplus_demangle_fill_name(node, "auto", (int)strlen("auto"));
}

static bool print_tree(struct demangle_component *tree, int options, struct collector *collector)
{
	if (!setjmp(collector->too_long) &&
	    cplus_demangle_print_callback(options, tree, collect, collector))
		return true;
	collector->sink->size = collector->start;
	return false;
}

/*
 * cplus_demangle_v3_components leaves one of its local variables unset, the one that chooses
 * between the old and the new mangling of a dependent name ("sr"). Any value but 0 chooses the new,
 * which is what clang writes. The parser's state is private, so the only way to set it is to fill
 * the stack that the parser is about to use. The sanitizer would move this array off the stack.
 */
__attribute__((noinline, no_sanitize("address"))) static void fill_stack_for_parser(void)
{
	volatile uint64_t stack[64];
	for (size_t i = 0; i < PD_COUNT(stack); i++)
		stack[i] = UINT64_MAX;
}

/*
 * Demangles by way of a tree, which can be edited before it is printed. `copy` is a writable,
 * NUL-terminated copy of `name`. libiberty keeps the nodes in one array and makes the root last, so
 * a loop over the array visits them all.
 */
static bool try_tree(struct pd_bytes name, char *copy, int options, struct collector *collector)
{
	PD_FREE void *memory = NULL;
	options |= DMGL_NO_RECURSE_LIMIT;
	disguise_declarations(copy);
	errno = 0;
	fill_stack_for_parser();
	struct demangle_component *tree = cplus_demangle_v3_components(copy, options, &memory);
	if (!tree && errno == ENOMEM)
		collector->sink->error = ENOMEM;
	if (!tree)
		return false;
	/* The tree points into the text. Restore it, since an identifier may hold "Tn" as well. */
	memcpy(copy, name.data, name.size);
	struct demangle_component *nodes = memory;
	for (struct demangle_component *node = tree; node-- > nodes;) {
		if (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST)
			drop_declaration(node);
	}
	for (struct demangle_component *node = nodes; !(options & DMGL_PARAMS) && node <= tree;
	     node++)
		drop_arguments(node);
	return print_tree(tree, options, collector);
}

static void demangle(struct pd_bytes name, int options, struct pd_sink *memory)
{
	struct collector collector = { .sink = memory, .start = memory->size };
	if (name.size < PD_MAX_MANGLED_BYTES && pd_bytes_starts(name, "_") &&
	    !memchr(name.data, 0, name.size)) {
		char terminated[PD_MAX_MANGLED_BYTES];
		memcpy(terminated, name.data, name.size);
		terminated[name.size] = '\0';
		if (try_demanglers(terminated, options, &collector))
			return;
		memory->size = collector.start;
		if (pd_bytes_starts(name, "_Z") && try_tree(name, terminated, options, &collector))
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
	demangle(pd_unpromoted_name(pd_unique_stem(name)), DMGL_NO_OPTS, memory);
}
