#include "report/listing/answers.h"

#include "report/listing/listing.h"

#define ROWS_PER_TASK 2048

/* What goes around the rows of one item. `miss` is NULL if it had any. */
struct echo {
	void (*begin)(struct pd_printer *printer, const struct pd_query_item *item);
	void (*end)(struct pd_printer *printer, const struct pd_query_item *item,
		    const enum pd_miss *miss);
};

static const char *advice_of(const struct pd_query_item *item, enum pd_miss miss)
{
	return item->why_bad ? item->why_bad : pd_miss_advice(miss);
}

static void begin_text(struct pd_printer *printer, const struct pd_query_item *item)
{
	pd_put_style(&printer->out, PD_BOLD);
	pd_put(printer->out.sink, "> ");
	pd_put_text(&printer->out, item->text);
	pd_put_style(&printer->out, PD_PLAIN);
	pd_put_char(printer->out.sink, '\n');
}

static void end_text(struct pd_printer *printer, const struct pd_query_item *item,
		     const enum pd_miss *miss)
{
	if (miss) {
		pd_put_styled(&printer->out, PD_WARNING, "  no probe: ");
		pd_put(printer->out.sink, advice_of(item, *miss));
		pd_put_char(printer->out.sink, '\n');
	}
	pd_put_char(printer->out.sink, '\n');
}

static void begin_tsv(struct pd_printer *printer, const struct pd_query_item *item)
{
	(void)printer;
	(void)item;
}

static void end_tsv(struct pd_printer *printer, const struct pd_query_item *item,
		    const enum pd_miss *miss)
{
	printer->query = &item->text;
	if (miss)
		pd_print_empty_tsv(printer);
}

static void begin_json(struct pd_printer *printer, const struct pd_query_item *item)
{
	struct pd_row json = { .out = &printer->out };
	pd_field_begin_object(&json, NULL);
	pd_field_string(&json, "kind", "lookup");
	pd_field_text(&json, "query", item->text);
	pd_field_begin_list(&json, "probes");
}

static void end_json(struct pd_printer *printer, const struct pd_query_item *item,
		     const enum pd_miss *miss)
{
	struct pd_row json = { .out = &printer->out };
	pd_field_end_list(&json);
	pd_field_string(&json, "file", printer->out.file);
	pd_field_string(&json, "miss", miss ? pd_miss_name(*miss) : NULL);
	pd_field_string(&json, "advice", miss ? advice_of(item, *miss) : NULL);
	pd_row_end(&json);
}

static const struct echo echoes[PD_FORMATS] = {
	[PD_TEXT] = { begin_text, end_text },
	[PD_TSV] = { begin_tsv, end_tsv },
	[PD_JSON] = { begin_json, end_json },
	[PD_LLVM] = { begin_text, end_text },
};

/* Ends the open answer and answers the items that have no query, up to item `next`, which it
 * begins. */
static void advance(const struct pd_answers *answers, struct pd_printer *printer,
		    struct pd_answer_position from, size_t next)
{
	const struct echo *echo = &echoes[printer->out.format];
	for (; from.begun <= next; from = (struct pd_answer_position){ from.begun + 1, false }) {
		if (from.begun) {
			const struct pd_query_item *item = &answers->items[from.begun - 1];
			echo->end(printer, item, from.has_rows ? NULL : &item->miss);
		}
		if (from.begun < answers->count)
			echo->begin(printer, &answers->items[from.begun]);
	}
}

static struct pd_answer_position after(struct pd_answer_position position,
				       const struct pd_query_result *result)
{
	const size_t begun = (size_t)result->query->item + 1;
	const bool had_rows = position.begun == begun && position.has_rows;
	return (struct pd_answer_position){ begun,
					    had_rows || result->rows.first < result->rows.end };
}

struct batch {
	const struct pd_answers *answers;
	const struct pd_lookup *lookup;
	size_t results_per_task;
	const struct pd_answer_position *starts; /* for each task */
};

static void put_echoed(const struct batch *batch, struct pd_printer *printer,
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
	const struct batch *batch = context;
	const struct pd_lookup *lookup = batch->lookup;
	const size_t end = PD_MIN((task + 1) * batch->results_per_task, lookup->results.count);
	struct pd_answer_position position = batch->starts[task];
	for (size_t i = task * batch->results_per_task; i < end; i++) {
		const struct pd_query_result *result = &lookup->results.items[i];
		if (batch->answers->echoes) {
			put_echoed(batch, worker->printer, position, result);
			position = after(position, result);
		}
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
	const struct batch batch = { answers, lookup, per_task, starts };
	return pd_listing_workers_run(answers->workers, tasks, put_results, &batch);
}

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
