/* Text about a real program: lists of addresses, and objdump's listings. */
#include "fuzz/fuzz.h"
#include "report/listing/annotation.h"
#include "report/listing/answers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pd_listing listing;
	struct pd_binary *program = fixed_program("build/fuzz/questions/app");
	if (!listing_of(program, &listing))
		abort();
	PD_SCOPED(pd_sink) sink = discarding_sink();
	const struct pd_out out = { .sink = &sink,
				    .file = "app",
				    .format = PD_TEXT,
				    .demangle = true,
				    .short_names = true };
	PD_SCOPED(pd_lines) objdump = pd_lines_over("listing", (struct pd_bytes){ data, size });
	succeeds(pd_render_annotation(&out, &listing, &objdump));

	const struct pd_lookup_options options = { size % 3,
						   size & 16,
						   { size & 2, 0x1000, size & 4, 0x1000 } };
	PD_SCOPED(pd_query_reader) reader = { 0 };
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	if (!succeeds(pd_probe_tables_open(program, &tables)) ||
	    !succeeds(pd_query_reader_init(&reader, program, &tables, &options)))
		return 0;
	PD_FREE_VEC struct pd_queries queries = { 0 };
	PD_FREE_VEC PD_VEC(struct pd_query_item) items = { 0 };
	for (struct pd_bytes line, rest = { data, size }; rest.size;) {
		pd_bytes_cut(rest, "\n", &line, &rest);
		pd_put_name(&out, line);
		if (!pd_vec_push(&items, (struct pd_query_item){ .text = line }) ||
		    !succeeds(pd_queries_add(&queries, &reader, pd_vec_last(&items),
					     items.count - 1)) ||
		    !succeeds(pd_query_explain(&reader, pd_vec_last(&items))))
			abort();
	}
	PD_SCOPED(pd_listing_workers) workers = { .out = &out, .listing = &listing };
	PD_SCOPED(pd_lookup_cache) cache = { 0 };
	pd_lookup_cache_init(&cache);
	PD_SCOPED(pd_lookup) lookup = {
		.tables = &tables, .cache = &cache, .queries = &queries, .jobs = 1
	};
	struct pd_answers answers = { &workers, items.items, items.count, size & 8 };
	succeeds(pd_render_answers(&answers, &lookup));
	return 0;
}
