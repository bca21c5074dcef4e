/* The file paths or the event names of a recording. Each is stored once and known by its index. */
#pragma once
#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"

/** Which file an mmap event mapped, where several may have had one path. 0 is unknown. */
struct pd_inode {
	uint64_t device, number;
	uint64_t generation; /* tells a file from an earlier one whose number it was given */
};

struct pd_recorded_name {
	struct pd_bytes text;

	/* Only for a file. An mmap event gives either a build ID or an inode. */
	struct pd_bytes mapped_id;
	struct pd_inode inode;
	/*
	 * The index of the entry for the same path that has neither a build ID nor an inode. That
	 * entry is called the bare path.
	 */
	uint32_t bare;
	struct pd_bytes listed_id; /* of a bare path: the build ID in the recording's header */

	/* For an event in perf.data, the usual name for its type and number, or NULL. */
	const char *usual_name;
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

/** The index of a name, which is copied if it is new. PD_NONE when memory runs out. */
uint32_t pd_intern(struct pd_recorded_names *names, struct pd_bytes text);
/** Only finds: PD_NONE if the name is new. */
uint32_t pd_find_name(const struct pd_recorded_names *names, struct pd_bytes text);
/** Like pd_intern, for a mapped file. One path with two build IDs or inodes has two indices. */
uint32_t pd_intern_file(struct pd_recorded_names *names, struct pd_bytes path,
			struct pd_bytes mapped_id, struct pd_inode inode);

/** Sets the listed_id of a path. False when memory runs out. */
PD_MUST_USE bool pd_list_build_id(struct pd_recorded_names *names, struct pd_bytes path,
				  struct pd_bytes id);
void pd_recorded_names_deinit(struct pd_recorded_names *names);
