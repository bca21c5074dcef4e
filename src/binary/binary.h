/*
 * One ELF file and everything that is derived from it. Each part is loaded when first asked for
 * and belongs to the binary, so a damaged section costs only those who need it. The getters are
 * not for worker threads; what they return is read-only and may be shared.
 */
#pragma once
#include "object/dwarf/dwarf.h"
#include "object/elf/debug_file.h"
#include "probes/index/read.h"
#include "probes/place/place.h"
#include "probes/records/descriptors.h"
#include "stats/stats.h"

struct pd_binary_options {
	uint32_t jobs;		       /* at least 1 */
	const char *debug_file;	       /* named by the user, or NULL */
	const char *debug_directories; /* where to search, separated by colons; NULL: no search */
	bool has_named_directories;    /* the user gave those; they are not the default */
	const struct pd_reporter *reporter;
	bool quiet_placement;	 /* the caller reports unresolved and guessed records itself */
	bool own_sections_only;	 /* take no probes, descriptors or stats from the debug file */
	enum pd_dialect dialect; /* of .pseudo_probe */
};

struct pd_binary;

/** Makes a binary of an open ELF file. It takes `elf` over, on failure too. */
PD_MUST_USE struct pd_error *pd_binary_create(struct pd_elf *elf,
					      const struct pd_binary_options *options,
					      struct pd_binary **ret);
/** Opens a single ELF file, and refuses an archive. `path` must outlive the binary. */
PD_MUST_USE struct pd_error *
pd_binary_open(const char *path, const struct pd_binary_options *options, struct pd_binary **ret);
void pd_binary_destroy(struct pd_binary *binary);
PD_DEFINE_AUTO(pd_binary)

struct pd_elf *pd_binary_elf(const struct pd_binary *binary);
const struct pd_binary_options *pd_binary_options(const struct pd_binary *binary);

/**
 * Turns off the warnings about placement, for a caller that is about to ask for the probes and
 * reports on them itself.
 */
void pd_binary_quiet_placement(struct pd_binary *binary);

/** The debug file that the user named or, for a stripped binary, that was found. Or NULL. */
struct pd_elf *pd_binary_debug_file(struct pd_binary *binary);
/** The same, without asking a debuginfod server for it. */
struct pd_elf *pd_binary_local_debug_file(struct pd_binary *binary);
/** Whether that file came from a debuginfod server. */
bool pd_binary_debug_is_fetched(const struct pd_binary *binary);
/** The open descriptor of that debug file, which must exist. */
int pd_binary_debug_fd(const struct pd_binary *binary);

/** The file that has section `name`: the binary, else its debug file, else NULL. */
struct pd_elf *pd_binary_holder(struct pd_binary *binary, const char *name);

/** The symbols of code. A file without symbols gives an empty table, and no error. */
PD_MUST_USE struct pd_error *pd_binary_symbols(struct pd_binary *binary,
					       const struct pd_symbols **ret);

/** The binary's own DWARF, else its debug file's. Empty, not an error, if there is none. */
PD_MUST_USE struct pd_error *pd_binary_dwarf(struct pd_binary *binary, struct pd_dwarf **ret);

/*
 * These load one section each. If it is missing, they return PD_ERROR_ABSENT with a message that
 * names the compiler flags which produce it.
 */
PD_MUST_USE struct pd_error *pd_binary_descriptors(struct pd_binary *binary,
						   const struct pd_descriptors **ret);
PD_MUST_USE struct pd_error *pd_binary_probes(struct pd_binary *binary,
					      const struct pd_probes **ret);
PD_MUST_USE struct pd_error *pd_binary_stats(struct pd_binary *binary, const struct pd_stats **ret);

/** The DWARF if it has been opened so far, else NULL. */
struct pd_dwarf *pd_binary_opened_dwarf(const struct pd_binary *binary);

/**
 * Gives the binary an open descriptor of its file, which must outlive it. It is not for archive
 * members. With it, the check of a large file's index can be remembered between runs.
 */
void pd_binary_set_fd(struct pd_binary *binary, int fd);

/** What lookup/filter.c keeps from one pattern to the next. The binary destroys it. */
struct pd_pattern_memory {
	struct pd_pattern_search *search; /* or NULL */
	void (*destroy)(struct pd_pattern_search *search);
};

struct pd_pattern_memory *pd_binary_pattern_memory(struct pd_binary *binary);

/** What indexing.c keeps in a binary. The index is set aside once all probes are loaded. */
struct pd_index_use {
	enum {
		PD_INDEX_UNTRIED,
		PD_INDEX_CHECKED,
		PD_INDEX_SET_ASIDE
	} state;
	struct pd_index index;
	int fd; /* from pd_binary_set_fd, or -1 */
};

struct pd_index_use *pd_binary_index_use(struct pd_binary *binary);

/** Warns of unresolved and guessed records, once for a file, unless quiet_placement is set. */
void pd_binary_warn_of_placement(struct pd_binary *binary, const struct pd_probe_totals *totals);

/**
 * The descriptors, for naming things; never NULL. If they are absent it is empty, so that GUIDs
 * are shown, and if they are damaged it is also empty, with a warning.
 */
const struct pd_descriptors *pd_binary_names(struct pd_binary *binary);

PD_MUST_USE struct pd_error *pd_binary_dead_records(struct pd_binary *binary,
						    const struct pd_dead_records **ret);

/** Refuses a file in which code that can run has probes that are not placed. */
PD_MUST_USE struct pd_error *pd_require_live_records_placed(struct pd_binary *binary);
