/*
 * Turns the addresses of one recording into places in its files. It follows the mmap, fork and exec
 * events, enters their files into the table of binaries, and has each matched when an address in it
 * is first met. A sample's addresses lie in a few ranges, so the last few are cached.
 */
#pragma once
#include "pgo/samples/binaries.h"
#include "pgo/samples/mappings.h"

#define PD_CACHED_RANGES 8

/** A range of addresses in one file, or in none. */
struct pd_file_range {
	uint64_t start, size;
	uint64_t bias;	  /* an address, less this, is an offset in the file */
	uint64_t shift;	  /* an offset in the file, plus this, is one in the binary */
	uint32_t file;	  /* an index into the table's files, or PD_NONE */
	uint32_t counted; /* the binary that it is counted on, or PD_NONE */
};

/** Set the first two members, and call pd_locator_start. */
struct pd_locator {
	struct pd_binaries *binaries;
	const struct pd_recording *recording;

	uint32_t first_file;	/* the index in the table of the recording's first file */
	struct pd_error *error; /* from a call that cannot return it; for the caller to take */
	uint64_t remapped; /* times that anonymous memory was taken for a counted binary's code */
	bool has_mappings;
	bool has_offset_frames;	  /* the text prints frames as file offsets, not as addresses */
	bool has_unplaced_kernel; /* the kernel's address was hidden from perf */
	/* A sample of an unknown process fell where two processes had different files. */
	bool has_guessed;

	/* private */
	struct pd_mappings mappings;
	/* The ranges where two processes had different files, of which one is counted. */
	struct pd_address_space contested;
	struct pd_u64map by_process; /* in text, from a pid and a bare path to the file */
	struct pd_file_range cache[PD_CACHED_RANGES], uncached;
	uint32_t cached, next_cached;
};

PD_MUST_USE struct pd_error *pd_locator_start(struct pd_locator *locator);
PD_MUST_USE struct pd_error *pd_locator_change(struct pd_locator *locator,
					       const struct pd_mapping_change *change);
/** Completes the table, with what the recording said of its files only at its end. */
PD_MUST_USE struct pd_error *pd_locator_finish(struct pd_locator *locator);
void pd_locator_deinit(struct pd_locator *locator);

/** Selects the process and the time in which the next functions look addresses up. */
static inline void pd_locator_enter(struct pd_locator *locator, const struct pd_raw_sample *sample)
{
	const bool is_text = locator->mappings.is_text = locator->recording->is_text;
	if (!pd_mappings_enter(&locator->mappings, sample->pid, is_text ? 0 : sample->time))
		locator->cached = locator->next_cached = 0;
}

const struct pd_file_range *pd_range_at_slowly(struct pd_locator *locator, uint64_t address);

/** The range that holds an address. The result is valid until the next call. */
PD_INLINE const struct pd_file_range *pd_range_at(struct pd_locator *locator, uint64_t address)
{
	for (uint32_t i = 0; i < locator->cached; i++) {
		if (address - locator->cache[i].start < locator->cache[i].size)
			return &locator->cache[i];
	}
	return pd_range_at_slowly(locator, address);
}

/** The place of an address that is in `range`. */
PD_INLINE struct pd_file_place pd_place_in(const struct pd_file_range *range, uint64_t address)
{
	const uint64_t offset = range->file == PD_NONE ? 0 : address - range->bias;
	return (struct pd_file_place){ range->file, (uint32_t)PD_MIN(offset, UINT32_MAX) };
}

PD_INLINE struct pd_file_place pd_place_at(struct pd_locator *locator, uint64_t address)
{
	return pd_place_in(pd_range_at(locator, address), address);
}

/** The place of a frame whose file the text names. */
struct pd_file_place pd_place_of_named_frame(struct pd_locator *locator,
					     const struct pd_raw_sample *sample, size_t frame);
