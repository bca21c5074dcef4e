#include "samples/batch.h"

#define BATCH_BYTES ((uint64_t)2 << 20)
/* Of a sample; older branches are not used. Hardware keeps 64 at most. */
#define MOST_BRANCHES 1024

static bool add_line(struct pd_trace_batch *batch, struct pd_bytes text, bool is_whole,
		     struct pd_brstack_reader *brstack)
{
	struct pd_bytes fields, rest;
	struct pd_trace_line line = {
		.has_branches = text.size && memchr(text.data, '/', text.size) &&
				pd_brstack_find(text, &fields, &rest) &&
				!pd_bytes_starts(fields, "#") && !pd_is_perf_event(fields),
	};
	if (line.has_branches) {
		if (!pd_vec_reserve(&batch->items, MOST_BRANCHES))
			return false;
		struct pd_brstack_item *items = &batch->items.items[batch->items.count];
		line.items = (uint32_t)pd_brstack_take(brstack, &rest, items, MOST_BRANCHES);
		/* The trace may have been cut off in its last address. */
		line.items -= line.items > 1 && !is_whole && items[0].has_fields &&
			      !items[line.items - 1].has_fields;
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
		if (lines->number == 1 && pd_bytes_starts(line, "PERFILE2"))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: this is perf's own data file; turn it into text with " PD_PERF_SCRIPT,
				lines->path);
		if (!add_line(batch, line, lines->was_terminated, brstack))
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
