/*
 * A MemProf heap profile, read from the YAML of llvm-profdata.
 *
 * MemProf gives no addresses. A frame names a place: a function, a line counted from the function's
 * first, and a column. A call in inlined code takes several frames, and that sequence is a site. To
 * find a site from its places, the sequences are stored in a trie, whose nodes are called chains.
 */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/u64map.h"
#include "base/vec.h"
#include "pgo/yaml/edit.h"

struct pd_memprof_function {
	uint64_t guid;
	struct pd_bytes name; /* empty unless the file spells it out */
};

/** A place in a function. Each is stored once, however many stacks pass through it. */
struct pd_memprof_place {
	uint32_t function;
	uint32_t line_offset, column;
};

struct pd_memprof_frame {
	uint32_t place;
	bool is_inline;
};

/** A run of pd_memprof.frames, innermost first. */
struct pd_memprof_stack {
	uint32_t first, count;
};

/** One call: its position, then those of the inlined calls around it. Each is stored once. */
struct pd_memprof_site {
	struct pd_memprof_stack frames;
	bool is_listed; /* it is under CallSites, and does not only start an allocation's stack */
};

struct pd_memprof_allocation {
	uint64_t total_size, count, total_lifetime;
	struct pd_memprof_stack stack;
	uint32_t site;
};

/**
 * The ways to write an item of CallSites. The old ones are a bare list of frames, without callees.
 */
enum pd_memprof_shape {
	PD_SHAPE_BLOCK,	    /* - Frames: */
	PD_SHAPE_FLOW,	    /* - { Frames: [ ] } */
	PD_SHAPE_FLOW_PAIR, /* [ Frames: [ ] ] */
	PD_SHAPE_OLD_BLOCK, /* - - { Function: } */
	PD_SHAPE_OLD_FLOW,  /* - [ { Function: } ] */
};

/** An item of CallSites, with where its parts are in the text. */
struct pd_memprof_entry {
	size_t start;
	struct pd_yaml_collection extent;      /* the whole item */
	struct pd_yaml_collection callee_list; /* valid if callee_count is not 0 */
	struct pd_yaml_pair callees_key;       /* CalleeGuids and its value */
	uint32_t site;
	uint32_t first_callee, callee_count; /* in pd_memprof.callees */
	enum pd_memprof_shape shape;
};

/** Zero-initialised is empty. */
struct pd_memprof {
	const char *path;
	struct pd_bytes text; /* borrowed; without a byte order mark */
	PD_VEC(struct pd_memprof_function) functions;
	PD_VEC(struct pd_memprof_place) places;
	PD_VEC(struct pd_memprof_frame) frames;
	PD_VEC(struct pd_memprof_site) sites;		  /* in file order */
	PD_VEC(struct pd_memprof_allocation) allocations; /* the largest total size first */
	PD_VEC(struct pd_memprof_entry) entries;	  /* in file order */
	PD_VEC(uint64_t) callees;
	size_t records;

	/* private */
	struct pd_u64map by_guid, positions, by_place, chains, site_by_chain;
	struct pd_u64map stack_chains, allocation_by_chain;
	struct pd_arena names;
};

/**
 * Reads a profile. Borrows `path` and `image`. For another kind of file, the error says which kind
 * it is.
 */
PD_MUST_USE struct pd_error *pd_memprof_read(const char *path, struct pd_bytes image,
					     struct pd_memprof *ret);
void pd_memprof_deinit(struct pd_memprof *memprof);

/* For the reader. These find or add, and give PD_NONE or false when memory runs out. */

uint32_t pd_memprof_function(struct pd_memprof *memprof, uint64_t guid, struct pd_bytes name);
uint32_t pd_memprof_place(struct pd_memprof *memprof, struct pd_memprof_place place);
uint32_t pd_memprof_site(struct pd_memprof *memprof, struct pd_memprof_stack frames);
/** An allocation in an inlined function is repeated in the record of each caller: one is kept. */
PD_MUST_USE bool pd_memprof_add_allocation(struct pd_memprof *memprof,
					   struct pd_memprof_allocation allocation);

/* These only find, and give PD_NONE for what the profile does not have. */

static inline uint32_t pd_memprof_find_function(const struct pd_memprof *memprof, uint64_t guid)
{
	return pd_u64map_get(&memprof->by_guid, guid);
}

uint32_t pd_memprof_find_place(const struct pd_memprof *memprof, struct pd_memprof_place place);

/** The root of the trie. From a chain, pd_memprof_follow steps outwards by one place. */
#define PD_EMPTY_CHAIN (PD_NONE - 1)
uint32_t pd_memprof_follow(const struct pd_memprof *memprof, uint32_t chain, uint32_t place);

static inline uint32_t pd_memprof_find_site(const struct pd_memprof *memprof, uint32_t chain)
{
	return pd_u64map_get(&memprof->site_by_chain, chain);
}

/** The function of pd_memprof.frames[frame]. */
static inline const struct pd_memprof_function *
pd_memprof_function_of(const struct pd_memprof *memprof, size_t frame)
{
	const uint32_t place = memprof->frames.items[frame].place;
	return &memprof->functions.items[memprof->places.items[place].function];
}
