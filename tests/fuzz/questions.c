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

	const struct pd_asking asking = { listing.probes, size & 1, size & 2, 0x1000 };
	PD_FREE_VEC struct pd_questions questions = { 0 };
	PD_SCOPED(pd_lines) list = pd_lines_over("list", (struct pd_bytes){ data, size });
	for (struct pd_bytes line; pd_lines_next(&list, &line);)
		pd_questions_add(&questions, &asking, line, 0);
	PD_SCOPED(pd_crew) crew = { .out = &out, .listing = &listing };
	succeeds(pd_render_answers(&crew, &questions));
	return 0;
}
