/*
 * The binaries of a set of recordings, in two tables. `files` has each file as a recording knows
 * it: by path, inode, mapping and build ID. `list` has the binaries on this machine, which the user
 * gave or which were found. A file is tied to a binary when an address in it is first met, and only
 * on evidence that the binary is what ran. Several files may lead to one binary.
 *
 * Samples are counted on some of the binaries. The others only tell where a call went.
 */
#pragma once
#include "pgo/samples/identity.h"
#include "pgo/samples/options.h"
#include "pgo/samples/stacks.h"

/**
 * What ties a file to a binary, from the weakest evidence to the strongest, or why nothing does.
 */
enum pd_file_evidence {
	PD_FILE_NOT_FOUND,
	PD_FILE_UNCHECKABLE, /* it has no build ID, and its inode is not at its path */
	PD_FILE_NOT_CHOSEN,  /* --inode does not list it */
	PD_FILE_OTHER_BUILD, /* a file of its name is here, and is known not to be it */

	PD_FILE_REPLACED,  /* the binary has its path, but was written after it ran */
	PD_FILE_SAME_NAME, /* it has the binary's name, and nothing else is known */
	PD_FILE_LISTED_ID, /* the build ID that perf read at its path, when the recording ended */
	PD_FILE_CHOSEN,	   /* by --inode, with the binary's name or build ID */
	PD_FILE_SAME_INODE,
	PD_FILE_MAPPED_ID, /* the build ID that the kernel read when it mapped the file */
};

struct pd_recorded_file {
	const char *path;
	bool is_kernel, is_anonymous; /* as its path shows */
	bool is_module;		      /* of the kernel, by its path and its mapping */
	struct pd_inode inode;
	struct pd_build_id build_id;
	bool has_mapped_id; /* the ID is its own, and not only that of its path */
	/* Its largest mapping. It is empty if only a frame or the header names the file. */
	struct pd_file_mapping mapping;
	struct timespec recorded_at; /* no earlier than the end of its recording, or 0 */
	/* The entry for its path alone in that recording, which is called the bare path. */
	uint32_t bare;

	/*
	 * Of a bare path: its first and last mapped file or PD_NONE, and whether those are several.
	 */
	uint32_t first_mapped, last_mapped;
	bool has_several_inodes;

	/*
	 * Whether it was compared with the counted binaries, and whether it was sought on this
	 * machine.
	 */
	bool is_matched, is_sought;
	enum pd_file_evidence evidence;
	uint32_t binary;  /* an index into the list, or PD_NONE */
	uint32_t counted; /* the same if samples are counted on that binary; else PD_NONE */
	/* If it is of another build, the given binary that has its name. Otherwise PD_NONE. */
	uint32_t namesake;
	uint64_t shift; /* from an offset in the file to one in the binary */

	/*
	 * The samples that were taken in it, their periods, and those of them that were left out.
	 */
	uint64_t samples, weight, left_out;
	uint32_t pid; /* of the last of them */
};

struct pd_sampled_binary {
	const char *path, *real_path;
	const char *module_name; /* empty unless it is a module of the kernel */
	struct pd_build_id build_id;
	/*
	 * Whether the user gave it, and whether that was by its own name and not by its directory.
	 */
	bool is_given, is_named;
	bool is_kernel, has_probes, has_dwarf;
	bool is_stripped; /* the file itself has no symbol table */
	bool is_counted;
	struct pd_binary *binary;   /* NULL until it is needed */
	struct pd_samples *samples; /* NULL until a file is tied to it, and unless it is_counted */
	struct pd_error *unusable;  /* why a found binary with probes is not counted, or NULL */

	/* private */
	bool is_borrowed;
};

/** Set the first two members; the rest starts zeroed. */
struct pd_binaries {
	const struct pd_sample_options *options;
	const struct pd_binary_options *binary_options;

	PD_VEC(struct pd_recorded_file) files;
	PD_VEC(struct pd_sampled_binary) list; /* the given ones come first */
	size_t given;
	bool counts_kernel;		  /* samples are being counted on a kernel or a module */
	struct pd_sample_summary summary; /* of all; a sample in several binaries is one sample */
	/* A stand-in file, for the samples at addresses where nothing was mapped. */
	struct pd_recorded_file unmapped;
	struct pd_stacks stacks; /* empty unless contexts are wanted of several binaries */
	const char *event;	 /* that was counted, or NULL if the recordings name none */

	/* private */
	struct pd_arena text;
};

void pd_binaries_deinit(struct pd_binaries *binaries);

/** Gives the only binary, which is borrowed. It is an error if no samples can be counted on it. */
PD_MUST_USE struct pd_error *pd_binaries_give_only(struct pd_binaries *binaries,
						   struct pd_binary *binary);
/**
 * Gives one of several binaries, which is kept open only if it ran. Unless `is_named`, a file that
 * cannot have run is passed over.
 */
PD_MUST_USE struct pd_error *pd_binaries_give(struct pd_binaries *binaries, const char *path,
					      bool is_named);
/**
 * Decides which of the given binaries are counted, once all have been given. If any has probes,
 * those without are not.
 */
void pd_binaries_choose(struct pd_binaries *binaries);

/** Appends a file, of which it copies the path. */
PD_MUST_USE struct pd_error *pd_binaries_add_file(struct pd_binaries *binaries,
						  struct pd_bytes path);
/** Decides, once, whether the samples in a file are counted and on which binary. */
PD_MUST_USE struct pd_error *pd_binaries_match(struct pd_binaries *binaries, uint32_t file);
/** Also looks for the file on this machine, once, if it is none of the given ones. */
PD_MUST_USE struct pd_error *pd_binaries_find(struct pd_binaries *binaries, uint32_t file);

/** A place, as its binary has it. */
struct pd_located {
	struct pd_binary *binary; /* NULL if it is not on this machine, or the place is unknown */
	uint32_t number;	  /* of the binary in the list */
	uint64_t address;
	const struct pd_symbol *function; /* whose extent holds the address, or NULL */
};

/**
 * Finds and opens the place's binary on first use, which may move the entries of the list. It is
 * too slow to call for every sample.
 */
PD_MUST_USE struct pd_error *pd_binaries_locate(struct pd_binaries *binaries,
						struct pd_file_place place, struct pd_located *ret);

static inline struct pd_binary *pd_binary_of(const struct pd_samples *samples)
{
	return samples->binaries->list.items[samples->number].binary;
}

/** Declares `item`, a pointer to each binary that has samples which were used. */
#define pd_each_sampled(item, binaries)      \
	pd_vec_each(item, &(binaries)->list) \
		if (item->samples && item->samples->summary.used)
