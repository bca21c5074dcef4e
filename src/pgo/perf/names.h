/* The paths and event names of a recording, each kept once. Zero-initialised is empty. */
#pragma once
#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"

struct pd_recorded_name {
	struct pd_bytes text;
	struct pd_bytes mapped_id; /* the build ID that its mmap event gave, or empty */
	struct pd_bytes listed_id; /* the one that the recording lists for the path, or empty */
};

struct pd_recorded_names {
	struct pd_recorded_name *items;
	size_t count, capacity;

	/* private */
	struct pd_u64map by_hash;
	struct pd_arena bytes;
	uint32_t recent;
};

/** Copies what is new. PD_NONE when memory runs out. */
uint32_t pd_recorded_name_number(struct pd_recorded_names *names, struct pd_bytes text,
				 struct pd_bytes mapped_id);
/** Sets listed_id. False when memory runs out. */
PD_MUST_USE bool pd_list_build_id(struct pd_recorded_names *names, struct pd_bytes path,
				  struct pd_bytes id);
void pd_recorded_names_deinit(struct pd_recorded_names *names);
