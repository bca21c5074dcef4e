/* Text about a real program: lists of addresses, and objdump's listings. */
#include "fuzz/fuzz.h"
#include "render/annotation.h"
#include "render/listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pd_listing listing;
	if (!listing_of(fixed_program("build/fuzz/questions/app"), &listing))
		abort();
	PD_SCOPED(pd_sink) sink = discarding_sink();
	const struct pd_out out = { &sink, "app", PD_TEXT };
	PD_SCOPED(pd_lines) objdump = pd_lines_over("listing", (struct pd_bytes){ data, size });
	succeeds(pd_render_annotation(&out, &listing, &objdump));

	const struct pd_lookup_options options = { listing.probes, size & 1, size & 2, 0x1000 };
	PD_FREE_VEC struct pd_queries queries = { 0 };
	PD_SCOPED(pd_lines) list = pd_lines_over("list", (struct pd_bytes){ data, size });
	for (struct pd_bytes line; pd_lines_next(&list, &line);)
		pd_queries_add(&queries, &options, line, 0);
	PD_SCOPED(pd_listing_workers) workers = { .out = &out, .listing = &listing };
	PD_SCOPED(pd_lookup) lookup = { .probes = listing.probes, .queries = &queries, .jobs = 1 };
	while (succeeds(pd_lookup_next(&lookup)) && lookup.results.count)
		succeeds(pd_render_results(&workers, &lookup));
	return 0;
}
