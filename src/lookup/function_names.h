/* From what people and their tools call a function to the GUIDs that it means. */
#pragma once
#include "base/sink.h"
#include "binary/binary.h"

struct pd_function_match {
	uint64_t guid;
	bool is_part; /* a fragment or a clone, such as f.cold or f.resume, for the name f */
};

struct pd_function_matches {
	const struct pd_function_match *items;
	size_t count;
};

/** Set `binary`; the rest starts zeroed. Only a name that is no linkage name loads the others. */
struct pd_function_names {
	struct pd_binary *binary;

	/* private */
	bool is_loaded;
	PD_VEC(struct pd_named_guid) functions;
	PD_VEC(struct pd_keyed) by_plain_name;
	struct pd_u64map by_pattern; /* to an index into `found` */
	PD_VEC(struct pd_match_range) found;
	PD_VEC(struct pd_function_match) matches;
	struct pd_sink pattern, text, scratch;
};

/**
 * The descriptors and symbols that `pattern` names, valid until the next call. The first of these
 * that matches anything decides: a linkage name; a whole demangled name, with or without its
 * parameters, or a glob of those; the end of such a name or of a short one, such as method or
 * Class::method.
 */
PD_MUST_USE struct pd_error *pd_function_names_find(struct pd_function_names *names,
						    struct pd_bytes pattern,
						    struct pd_function_matches *ret);
void pd_function_names_deinit(struct pd_function_names *names);

/** A GUID as probedump or LLVM prints one: hexadecimal after 0x or in 16 digits, else decimal. */
bool pd_parse_guid(struct pd_bytes text, uint64_t *ret);
