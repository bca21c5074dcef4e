/*
 * The evidence by which a file that a recording names is recognised on this machine: its build ID,
 * its inode, its name, and the offsets at which it was mapped. binaries.c decides on that evidence.
 */
#pragma once
#include "object/elf/file.h"
#include "pgo/perf/recording.h"

/** A build ID, as far as perf keeps it. */
struct pd_build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[PD_BUILD_ID_BYTES];
};

struct pd_build_id_text {
	char digits[2 * PD_BUILD_ID_BYTES + 1];
};

/** Makes a build ID of some bytes. One of nothing but zeros counts as absent. */
struct pd_build_id pd_build_id_of(struct pd_bytes bytes);
/** The ID that the recording has for one of its files, by its mmap event or else by its path. */
struct pd_build_id pd_recorded_build_id(const struct pd_recorded_names *files, uint32_t file);
/** Whether two build IDs are equal. False if either is absent. */
bool pd_is_same_build_id(const struct pd_build_id *a, const struct pd_build_id *b);
struct pd_build_id_text pd_build_id_text(const struct pd_build_id *id);

/** Whether the path stands for memory without a file, to which code may have been copied. */
bool pd_is_anonymous(struct pd_bytes path);
/** How many names two paths have in common at their ends: 0 if the files' own names differ. */
size_t pd_shared_names(struct pd_bytes recorded, const char *path);

/** Whether two mmap events of one path are known to have mapped different files. */
bool pd_are_other_inodes(struct pd_inode a, struct pd_inode b);

enum pd_inode_check {
	PD_INODE_UNKNOWN,   /* as when the recording was made on another machine */
	PD_INODE_PLAUSIBLE, /* the file is older than the recording, and has no other number */
	PD_INODE_SAME,
	PD_INODE_REPLACED,
};

/** Whether `path` still leads to the file that was mapped, unchanged since `recorded_at`. */
enum pd_inode_check pd_check_inode(const char *path, struct pd_inode inode,
				   struct timespec recorded_at);

/** Where an mmap event put a part of a file. */
struct pd_file_mapping {
	uint64_t start, size, offset;
};

/**
 * What to add to an offset in the mapped file for the offset of the same code in `elf`. Tools such
 * as patchelf move the code within a file, and keep its addresses and the build ID.
 */
uint64_t pd_offset_shift(const struct pd_elf *elf, struct pd_file_mapping mapping);
