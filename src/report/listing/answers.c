/*
 * A look-up gives its results in batches, and each batch is formatted by several tasks at once.
 * With --echo, each item that the user typed gets an answer, which is a heading and then its
 * probes. One answer may span tasks and batches, and an item may have no result at all.
 *
 * So one quick pass over the batch works out the pd_answer_position at which each task starts. From
 * that, a task knows which answers to end and to begin, and whether its first JSON probe needs a
 * comma.
 */
#include "report/listing/answers.h"

#include "report/listing/listing.h"

#define ROWS_PER_TASK 2048

static void begin_answer(const struct pd_out *out, const struct pd_query_item *item)
{
	if (out->format == PD_JSON) {
		struct pd_row row = { .out = out };
		pd_field_begin_object(&row, NULL);
		pd_field_string(&row, "kind", "lookup");
		pd_field_text(&row, "query", item->text);
		pd_field_begin_list(&row, "probes");
	} else if (out->format != PD_TSV) {
		pd_put_style(out, PD_BOLD);
		pd_put(out->sink, "> ");
		pd_put_text(out, item->text);
		pd_put_style(out, PD_PLAIN);
		pd_put_char(out->sink, '\n');
	}
}

static void end_answer(struct pd_printer *printer, const struct pd_query_item *item, bool has_rows)
{
	const struct pd_out *out = &printer->out;
	const char *advice = has_rows	     ? NULL
			     : item->why_bad ? item->why_bad
					     : pd_miss_advice(item->miss);
	if (out->format == PD_JSON) {
		struct pd_row row = { .out = out };
		pd_field_end_list(&row);
		pd_field_string(&row, "file", out->file);
		pd_field_string(&row, "miss", has_rows ? NULL : pd_miss_name(item->miss));
		pd_field_string(&row, "advice", advice);
		pd_row_end(&row);
	} else if (out->format == PD_TSV) {
		printer->query = &item->text;
		if (!has_rows)
			pd_print_empty_tsv(printer);
	} else {
		if (!has_rows) {
			pd_put_styled(out, PD_WARNING, "  no probe: ");
			pd_put(out->sink, advice);
		}
		pd_put(out->sink, has_rows ? "\n" : "\n\n");
	}
}

/*
 * Moves on to the answer of item `next`: ends the current answer, gives an empty one to each item
 * in between, and begins that of `next`. It does nothing if that answer is the current one.
 */
static void advance(const struct pd_answers *answers, struct pd_printer *printer,
		    struct pd_answer_position from, size_t next)
{
	for (; from.begun <= next; from = (struct pd_answer_position){ from.begun + 1, false }) {
		if (from.begun)
			end_answer(printer, &answers->items[from.begun - 1], from.has_rows);
		if (from.begun < answers->count)
			begin_answer(&printer->out, &answers->items[from.begun]);
	}
}

/* The position once `result` has been printed. */
static struct pd_answer_position after(struct pd_answer_position position,
				       const struct pd_query_result *result)
{
	const size_t begun = (size_t)result->query->item + 1;
	const bool had_rows = position.begun == begun && position.has_rows;
	return (struct pd_answer_position){ begun,
					    had_rows || result->rows.first < result->rows.end };
}

struct answer_batch {
	const struct pd_answers *answers;
	const struct pd_lookup *lookup;
	size_t results_per_task;
	const struct pd_answer_position *starts; /* where each task starts */
};

/* Begins the answer that `result` belongs to, and prepares the printer for its probes. */
static void put_echoed(const struct answer_batch *batch, struct pd_printer *printer,
		       struct pd_answer_position position, const struct pd_query_result *result)
{
	const size_t item = result->query->item;
	advance(batch->answers, printer, position, item);
	printer->query = &batch->answers->items[item].text;
	printer->list =
		(struct pd_row){ .out = &printer->out,
				 .needs_separator = position.begun > item && position.has_rows };
}

static struct pd_error *put_results(const void *context, struct pd_listing_worker *worker,
				    size_t task)
{
	const struct answer_batch *batch = context;
	const struct pd_lookup *lookup = batch->lookup;
	const size_t end = PD_MIN((task + 1) * batch->results_per_task, lookup->results.count);
	struct pd_answer_position position = batch->starts[task];
	for (size_t i = task * batch->results_per_task; i < end; i++) {
		const struct pd_query_result *result = &lookup->results.items[i];
		if (batch->answers->echoes) {
			put_echoed(batch, worker->printer, position, result);
			position = after(position, result);
		}
		worker->printer->match = result->match;
		pd_print_rows(worker->printer, &lookup->set, result->rows);
	}
	return NULL;
}

static struct pd_error *put_batch(struct pd_answers *answers, const struct pd_lookup *lookup)
{
	const size_t count = lookup->results.count;
	const size_t per_task = PD_MAX(count / (lookup->set.probes.count / ROWS_PER_TASK + 1), 1);
	const size_t tasks = (count + per_task - 1) / per_task;
	PD_FREE struct pd_answer_position *starts = pd_alloc_array(tasks, sizeof(*starts));
	if (!starts)
		return pd_no_memory();
	for (size_t i = 0; answers->echoes && i < count; i++) {
		if (i % per_task == 0)
			starts[i / per_task] = answers->position;
		answers->position = after(answers->position, &lookup->results.items[i]);
	}
	if (lookup->set.probes.count)
		pd_put_column_headings(answers->workers);
	const struct answer_batch batch = { answers, lookup, per_task, starts };
	return pd_listing_workers_run(answers->workers, tasks, put_results, &batch);
}

/* Ends the last answer that had results, and answers the items after it. */
static struct pd_error *put_rest(const void *context, struct pd_listing_worker *worker,
				 size_t unused)
{
	(void)unused;
	const struct pd_answers *answers = context;
	advance(answers, worker->printer, answers->position, answers->count);
	return NULL;
}

struct pd_error *pd_render_answers(struct pd_answers *answers, struct pd_lookup *lookup)
{
	for (;;) {
		PD_TRY(pd_lookup_next(lookup));
		if (!lookup->results.count)
			break;
		PD_TRY(put_batch(answers, lookup));
	}
	return answers->echoes ? pd_listing_workers_run(answers->workers, 1, put_rest, answers)
			       : NULL;
}
