/* What rename_evidence.c gathers and rename_verdict.c reads. Other files use renames.h. */
#pragma once
#include "base/sink.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/staleness/link.h"
#include "pgo/staleness/renames.h"

struct pd_old_function {
	uint64_t checksum; /* 0 if unknown */
	uint32_t file;	   /* PD_NONE if the name has no suffix */
	uint32_t link;
	bool is_in_use;
	bool has_samples; /* it is more than a call target */
};

struct pd_new_function {
	struct pd_desc desc;
	uint32_t file, link;
};

struct pd_source_file {
	struct pd_bytes suffix;
	uint32_t link;
	uint32_t weak_link; /* by calls to a stem that several files have */
	size_t followed;    /* of an old file: its functions that have a counterpart in the build */
	size_t vanished;    /* its profiled functions, and their callers, that have none */
	bool is_old, is_new;
};

/** Only a file that is on one side alone can have moved. */
static inline bool pd_may_have_moved(const struct pd_renames *renames, uint32_t file)
{
	return file != PD_NONE &&
	       renames->files.items[file].is_old != renames->files.items[file].is_new;
}

/** The GUID of the name without its ".__uniq." suffix. `guid` is that of the whole name. */
static inline uint64_t pd_stem_key(struct pd_bytes name, uint64_t guid)
{
	const struct pd_bytes stem = pd_unique_stem(name);
	return stem.size == name.size ? guid : pd_guid(stem);
}

static inline bool pd_have_one_stem(struct pd_bytes a, struct pd_bytes b)
{
	return pd_bytes_equal(pd_unique_stem(a), pd_unique_stem(b));
}

/** Writes the name that `old` has if its source file moved. False when memory runs out. */
PD_MUST_USE bool pd_name_after_move(const struct pd_renames *renames, struct pd_bytes old,
				    uint32_t file, struct pd_sink *ret);
