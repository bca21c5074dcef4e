/* Says why a recording gave no samples that can be used, and how to get some. */
#pragma once
#include "pgo/samples/counter.h"

/** If the recording gave no usable sample, returns an error that says why. Otherwise NULL. */
PD_MUST_USE struct pd_error *pd_explain_no_samples(const struct pd_counter *counter);

/**
 * Whether such a recording shows that the binaries did not run in it, or not in the chosen samples.
 * Among several recordings that is harmless. In any other case, samples would be lost.
 */
bool pd_has_missed_the_binaries(const struct pd_counter *counter);

/** The error "RECORDING: no sample can be counted on BINARY: ", and the formatted reason. */
PD_MUST_USE PD_PRINTF(2, 3) struct pd_error *pd_refuse_recording(const struct pd_counter *counter,
								 const char *format, ...);
/** The error "RECORDING: WHY; choose with --event among: ", and the events with their samples. */
PD_MUST_USE struct pd_error *pd_refuse_with_events(const struct pd_counter *counter,
						   const char *why);

/** The path of the only binary, or words for several. */
const char *pd_counted_binaries_text(const struct pd_binaries *binaries);

/** Declares `file`, a pointer to each of the table's files that are of the counter's recording. */
#define pd_each_recorded_file(file, counter)                               \
	for (const struct pd_recorded_file *file =                         \
		     pd_file_from(counter, (counter)->locator.first_file); \
	     file;                                                         \
	     file = pd_file_from(counter, (size_t)(file - (counter)->binaries->files.items) + 1))

/** The table's file number `index`, or NULL past the end. */
static inline const struct pd_recorded_file *pd_file_from(const struct pd_counter *counter,
							  size_t index)
{
	return index < counter->binaries->files.count ? &counter->binaries->files.items[index]
						      : NULL;
}
