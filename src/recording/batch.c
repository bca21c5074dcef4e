#include "recording/batch.h"

#include "base/bounds.h"

#define BATCH_BYTES ((uint64_t)2 << 20)

static bool add_line(struct pd_trace_batch *batch, struct pd_bytes text,
		     struct pd_brstack_reader *brstack)
{
	struct pd_bytes fields, items;
	struct pd_trace_line line = {
		.has_branches = text.size && memchr(text.data, '/', text.size) &&
				pd_brstack_find(text, &fields, &items) &&
				!pd_bytes_starts(pd_bytes_trim(fields), "#") &&
				!pd_is_perf_event(fields),
		.is_indented = text.size && text.data[0] <= ' ',
	};
	if (line.has_branches) {
		if (!pd_vec_reserve(&batch->items, PD_MAX_SAMPLE_BRANCHES))
			return false;
		line.items = (uint32_t)pd_brstack_take(brstack, items,
						       &batch->items.items[batch->items.count],
						       PD_MAX_SAMPLE_BRANCHES, &line.is_cut);
		batch->items.count += line.items;
		text = fields;
	}
	line.size = (uint32_t)text.size;
	pd_put_bytes(&batch->text, text);
	return !batch->text.error && pd_vec_push(&batch->lines, line);
}

struct pd_error *pd_trace_batch_fill(struct pd_trace_batch *batch, struct pd_lines *lines,
				     struct pd_brstack_reader *brstack)
{
	batch->lines.count = batch->items.count = batch->text.size = 0;
	const uint64_t end = lines->consumed + BATCH_BYTES;
	for (struct pd_bytes line; lines->consumed < end && pd_lines_next(lines, &line);) {
		if (!add_line(batch, line, brstack))
			return pd_no_memory();
	}
	return pd_lines_finish(lines);
}

void pd_trace_batch_deinit(struct pd_trace_batch *batch)
{
	pd_vec_free(&batch->lines);
	pd_vec_free(&batch->items);
	pd_sink_deinit(&batch->text);
}
