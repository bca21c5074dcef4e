/*
 * BOLT's YAML profile: functions, their basic blocks, and the blocks' calls and probes. Each part
 * also records where it is in the text (its `place`, and its keys), so that fill.c can edit it.
 * probedump-formats(5) describes the format.
 */
#pragma once
#include "base/arena.h"
#include "base/vec.h"
#include "pgo/yaml/edit.h"

/** A range of one of the profile's lists, without `end`. */
struct pd_bolt_items {
	uint32_t first, end;
};

enum pd_bolt_call_key {
	PD_BOLT_PROBE,
	PD_BOLT_NODE,
	PD_BOLT_INDIRECT,
	PD_BOLT_CALL_KEYS
};

struct pd_bolt_call {
	uint32_t offset; /* in its block */
	uint32_t probe, node;
	uint64_t count;
	struct pd_yaml_collection place;
	struct pd_yaml_pair keys[PD_BOLT_CALL_KEYS];
};

/**
 * Says that a block has each of these probes in each of these nodes. Both are ranges of `numbers`.
 */
struct pd_bolt_probes {
	struct pd_bolt_items indices, nodes;
};

struct pd_bolt_block {
	/* The number of instructions is 0 if the samples were translated through BOLT's note. */
	uint32_t id, instructions;
	uint64_t hash;
	bool has_hash;
	uint64_t count; /* its own or that of its edges, whichever is highest */
	struct pd_bolt_items calls, probes;
	struct pd_yaml_collection place, call_list;
	struct pd_yaml_pair calls_key, probes_key;
};

/** A node of a function's inline tree: the function itself, or one inlined call. */
struct pd_bolt_node {
	uint32_t parent; /* in its function; 0 for the first, which has none */
	uint32_t callsite;
	uint32_t function; /* an index into pd_bolt_profile.guids */
};

struct pd_bolt_yaml_function {
	struct pd_bytes name; /* as BOLT has it, such as f/1 */
	struct pd_bolt_items blocks, nodes;
	struct pd_yaml_collection place;
	struct pd_yaml_pair tree_key;
};

struct pd_bolt_numbers {
	uint64_t *items;
	size_t count, capacity;
};

struct pd_bolt_profile {
	const char *path;
	struct pd_bytes text;	  /* borrowed */
	struct pd_bytes build_id; /* in hexadecimal; empty if unknown */
	bool is_depth_first;	  /* blocks are not numbered by address */
	PD_VEC(struct pd_bolt_yaml_function) functions;
	PD_VEC(struct pd_bolt_block) blocks;
	PD_VEC(struct pd_bolt_call) calls;
	PD_VEC(struct pd_bolt_probes) probes;
	PD_VEC(struct pd_bolt_node) nodes;
	struct pd_bolt_numbers numbers; /* the lists that pd_bolt_probes refers to */
	/* The descriptors: the checksum of guids[i] is checksums[checksum_numbers[i]]. */
	struct pd_bolt_numbers guids, checksum_numbers, checksums;
	struct pd_yaml_collection place;
	struct pd_yaml_pair table_key;

	/* private */
	struct pd_arena strings;
};

/**
 * Reads a profile, and checks that every index in it is in range. `ret` may be deinitialised even
 * after a failure.
 */
PD_MUST_USE struct pd_error *pd_bolt_read(const char *path, struct pd_bytes image,
					  struct pd_bolt_profile *ret);
void pd_bolt_profile_deinit(struct pd_bolt_profile *profile);

/** Whether the text has a line that opens BOLT's header. */
bool pd_is_bolt_profile(struct pd_bytes image);

/** The symbol's name, without what BOLT appends to that of a local one. */
struct pd_bytes pd_bolt_symbol_name(struct pd_bytes name);

/** Declares `item`, a pointer to each element of `vec` in the pd_bolt_items `range` in turn. */
#define pd_bolt_each(item, vec, range)                                                  \
	for (__typeof__(*(vec)->items) *item =                                          \
		     (range).first < (range).end ? &(vec)->items[(range).first] : NULL; \
	     item; item = item + 1 < (vec)->items + (range).end ? item + 1 : NULL)
