/*
 * Finds the GUIDs of the functions that a typed name stands for. The name may be a linkage name, a
 * demangled one, the end of one, or a glob.
 */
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

/**
 * Set `binary` and leave the rest zero. All names are loaded only for a pattern that is not a
 * linkage name.
 */
struct pd_function_names {
	struct pd_binary *binary;

	/* private */
	bool is_loaded;
	PD_VEC(struct pd_named_guid) functions; /* each GUID of a descriptor or a symbol, once */
	PD_VEC(struct pd_keyed) by_plain_name;	/* numbers of `functions`, by plain name */
	struct pd_u64map searches;		/* how often each plain name was sought */
	/* From the hash of a spelling's end to its first in `endings`. */
	struct pd_u64map by_ending;
	PD_VEC(struct pd_ending) endings;
	struct pd_u64map by_pattern;   /* from a pattern's hash to its entry in `found` */
	PD_VEC(struct pd_slice) found; /* for each pattern, its part of `matches` */
	PD_VEC(struct pd_function_match) matches;
	struct pd_sink pattern, text, scratch;
};

/**
 * The functions that `pattern` names, valid until the next call. The first rule that matches
 * anything decides:
 *
 *   1. a linkage name: _ZN2db5Table3GetEi
 *   2. a whole demangled name, with or without parameters, or a glob: db::Table::Get, db::*
 *   3. the end of a demangled or a short name: Table::Get, Get
 */
PD_MUST_USE struct pd_error *pd_function_names_find(struct pd_function_names *names,
						    struct pd_bytes pattern,
						    struct pd_function_matches *ret);
void pd_function_names_deinit(struct pd_function_names *names);

/** The GUIDs that a text can stand for: none, one or two. */
struct pd_guid_readings {
	uint64_t items[2];
	size_t count;
};

/**
 * A GUID is typed in decimal, as LLVM prints it, or in hexadecimal with 0x or with all 16 digits.
 * So a text of 16 decimal digits has both readings.
 */
struct pd_guid_readings pd_parse_guid(struct pd_bytes text);
