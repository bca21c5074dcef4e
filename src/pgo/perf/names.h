/* The file paths or the event names of a recording. Each is stored once and known by its index. */
#pragma once
#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"

struct pd_recorded_name {
	struct pd_bytes text;
	struct pd_bytes mapped_id; /* the build ID that its mmap event gave, or empty */
	struct pd_bytes listed_id; /* the one that the recording's header has for it, or empty */
};

/** Zero-initialised is empty. */
struct pd_recorded_names {
	struct pd_recorded_name *items;
	size_t count, capacity;

	/* private */
	struct pd_u64map by_hash;
	struct pd_arena bytes;
	uint32_t recent; /* the last answer, since samples mostly repeat it */
};

/**
 * The index of a name, which is copied if it is new. One path with two build IDs has two indices.
 * PD_NONE when memory runs out.
 */
uint32_t pd_intern_with_id(struct pd_recorded_names *names, struct pd_bytes text,
			   struct pd_bytes mapped_id);

static inline uint32_t pd_intern(struct pd_recorded_names *names, struct pd_bytes text)
{
	return pd_intern_with_id(names, text, (struct pd_bytes){ 0 });
}

/** Sets the listed_id of a path. False when memory runs out. */
PD_MUST_USE bool pd_list_build_id(struct pd_recorded_names *names, struct pd_bytes path,
				  struct pd_bytes id);
void pd_recorded_names_deinit(struct pd_recorded_names *names);
