#include "pgo/perf/script_batch.h"

#include "base/bounds.h"
#include "pgo/perf/script_fields.h"

#define BATCH_BYTES ((uint64_t)2 << 20)

static bool add_line(struct pd_script_batch *batch, struct pd_bytes text,
		     struct pd_brstack_reader *brstack)
{
	if (!pd_vec_reserve(&batch->lines, 1))
		return false;
	/* Filled in place: copying a struct that was just written stalls the processor. */
	struct pd_script_line *line = &batch->lines.items[batch->lines.count++];
	*line = (struct pd_script_line){ .is_indented = text.size && text.data[0] <= ' ' };
	struct pd_bytes fields, items;
	line->is_bare_frame =
		pd_bytes_starts(text, "\t") && pd_parse_hex(pd_bytes_trim(text), &line->frame);
	line->has_branches =
		!line->is_bare_frame && text.size && memchr(text.data, '/', text.size) &&
		pd_brstack_find(text, &fields, &items) &&
		!pd_is_script_comment(pd_bytes_trim(fields)) && !pd_is_perf_event(fields);
	if (line->has_branches) {
		if (!pd_vec_reserve(&batch->items, PD_MAX_SAMPLE_BRANCHES))
			return false;
		line->items = (uint32_t)pd_brstack_take(brstack, items,
							&batch->items.items[batch->items.count],
							PD_MAX_SAMPLE_BRANCHES, &line->is_cut);
		batch->items.count += line->items;
		text = fields;
	}
	line->size = (uint32_t)text.size;
	pd_put_bytes(&batch->text, text);
	return !batch->text.error;
}

struct pd_error *pd_script_batch_fill(struct pd_script_batch *batch, struct pd_lines *lines,
				      struct pd_brstack_reader *brstack)
{
	batch->lines.count = batch->items.count = batch->text.size = 0;
	/* A copy, since the original may share a cache line with what the other thread writes. */
	struct pd_lines own = *lines;
	const uint64_t end = own.consumed + BATCH_BYTES;
	bool succeeded = true;
	for (struct pd_bytes line; succeeded && own.consumed < end && pd_lines_next(&own, &line);)
		succeeded = add_line(batch, line, brstack);
	*lines = own;
	return succeeded ? pd_lines_finish(lines) : pd_no_memory();
}

void pd_script_batch_deinit(struct pd_script_batch *batch)
{
	pd_vec_free(&batch->lines);
	pd_vec_free(&batch->items);
	pd_sink_deinit(&batch->text);
}
