/* Sample counts beside the code of a binary that has no probes to carry them. */
#pragma once
#include "report/listing/printer.h"

/**
 * The source position and the count of an instruction. Zero-initialised, it stands for the start of
 * a function.
 */
struct pd_line_count {
	struct pd_frame position; /* the innermost */
	uint64_t count;
};

/** Whether the listing is of such a binary. It then has a `coverage` and a `source`. */
static inline bool pd_is_by_lines(const struct pd_listing *listing)
{
	return listing->coverage && listing->source && !listing->probes->sections.count;
}

struct pd_line_count pd_line_count_at(const struct pd_listing *listing, uint64_t address);
/** For text: prints a line with `now`, unless it has the count and the source line of `before`. */
void pd_put_line_count(const struct pd_out *out, const struct pd_listing *listing,
		       const struct pd_line_count *before, const struct pd_line_count *now);
