#include "report/listing/line_counts.h"

#include "report/listing/interleave.h"

struct pd_line_count pd_line_count_at(const struct pd_listing *listing, uint64_t address)
{
	const struct pd_frames frames = pd_dwarf_frames(listing->source->dwarf, address);
	return (struct pd_line_count){ frames.count ? frames.items[frames.count - 1]
						    : (struct pd_frame){ 0 },
				       pd_coverage_at(listing->coverage, address) };
}

void pd_put_line_count(const struct pd_out *out, const struct pd_listing *listing,
		       const struct pd_line_count *before, const struct pd_line_count *now)
{
	if (before->count == now->count && before->position.line == now->position.line &&
	    pd_bytes_equal(before->position.file, now->position.file))
		return;
	pd_put(out->sink, PD_LISTING_MARGIN);
	pd_put_count(out, listing->coverage, now->count);
	pd_put_position(out, &now->position);
	pd_put_char(out->sink, '\n');
}
