/*
 * --probes-for-address. An item is one address, range or name of the lists. All items are read
 * first and answered for each FILE, except when the only list is standard input and there is one
 * FILE: then they are answered as they arrive, so that a program can run this as a coprocess.
 */
#include <assert.h>

#include "base/arena.h"
#include "base/lines.h"
#include "cli/cli.h"
#include "report/listing/answers.h"

/* Standard input is answered whenever it pauses, or after this many items. */
#define ITEMS_PER_BATCH 262144

/* What became of an item. In an archive, an answer from any member counts. */
struct outcome {
	enum pd_miss miss;
	bool is_settled; /* it was answered, or refused */
};

struct lookup {
	PD_VEC(struct pd_bytes) words; /* of the LISTs, cut at commas */
	struct pd_lookup_options options;
	bool echoes;
	bool streams; /* the list is standard input alone, and has not been read yet */

	PD_VEC(struct pd_query_item) items;
	PD_VEC(struct outcome) outcomes; /* one for each item */
	struct pd_arena text;
	const char *unreported_path; /* the path whose misses have not been reported yet */
	size_t echoed_notes;
};

/* One file's look-ups. */
struct session {
	struct cli *cli;
	struct lookup *state;
	struct pd_probe_tables tables;
	struct pd_lookup_cache cache;
	struct pd_query_reader reader;
	struct pd_listing_workers workers;
};

static void session_deinit(struct session *session)
{
	pd_query_reader_deinit(&session->reader);
	pd_lookup_cache_deinit(&session->cache);
	pd_listing_workers_deinit(&session->workers);
	pd_probe_tables_deinit(&session->tables);
}

/*
 * The size of the first item of a list: up to the first comma that is not in the brackets of a name
 * such as f<int, 2>(int, int). The < and > of an operator's name are not brackets.
 */
static size_t word_size(struct pd_bytes list)
{
	size_t first_comma = list.size, depth = 0;
	for (size_t i = 0; i < list.size; i++) {
		const uint8_t byte = list.data[i];
		if (byte == ',' && !depth)
			return i;
		if (byte == ',')
			first_comma = PD_MIN(first_comma, i);
		else if (byte == '(' || byte == '<')
			depth++;
		else if ((byte == ')' || byte == '>') && depth)
			depth--;
		if (pd_bytes_starts(pd_bytes_skip(list, i), "operator"))
			i += strlen("operator") - 1 +
			     strspn((const char *)list.data + i + strlen("operator"), "<>=-");
	}
	return depth ? first_comma : list.size;
}

static struct pd_error *add_words(struct lookup *state, const char *list)
{
	const size_t before = state->words.count;
	for (struct pd_bytes rest = pd_bytes_of(list); rest.size;) {
		const size_t size = word_size(rest);
		const struct pd_bytes word = pd_bytes_trim(pd_bytes_head(rest, size));
		rest = pd_bytes_skip(rest, size + 1);
		if (word.size && !pd_vec_push(&state->words, word))
			return pd_no_memory();
	}
	if (state->words.count == before)
		cli_bad_usage("--probes-for-address: LIST is empty; give an address or a symbol");
	return NULL;
}

static struct pd_error *prepare(struct cli *cli, void *opaque)
{
	struct lookup *state = opaque;
	if (cli_has(cli->args, OPT_NEAREST))
		state->options.fallback = PD_FALLBACK_NEAREST;
	else if (cli->out.format == PD_TEXT)
		state->options.fallback = PD_FALLBACK_HINT;
	state->options.return_addresses = cli_has(cli->args, OPT_RETURN_ADDRESSES);
	state->echoes = cli_has(cli->args, OPT_ECHO);
	const char *load = cli->args->values[OPT_LOAD_ADDRESS];
	if (load && !pd_load_address_parse(pd_bytes_of(load), &state->options.load))
		cli_bad_usage("--load-address=%s: give ADDR or ADDR@OFFSET, in hexadecimal", load);
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_LOOKUP)
			PD_TRY(add_words(state, arg->value));
	}
	pd_vec_each(word, &state->words) {
		if (pd_bytes_is(*word, "-") || pd_bytes_is(*word, "@-")) {
			cli_claim(&cli->stdin_user, "--probes-for-address");
			state->streams =
				state->words.count == 1 && !cli_files_are_many(&cli->files);
		}
	}
	return NULL;
}

static struct pd_error *add_item(struct lookup *state, struct pd_bytes text)
{
	text = pd_bytes_trim(text);
	if (!text.size || text.data[0] == '#')
		return NULL;
	const struct pd_query_item item = { .text = pd_arena_copy(&state->text, text) };
	if (!item.text.data || state->items.count == PD_NONE || !pd_vec_push(&state->items, item) ||
	    !pd_vec_push(&state->outcomes, (struct outcome){ PD_MISS_UNKNOWN_NAME, false }))
		return pd_no_memory();
	return NULL;
}

static struct pd_error *add_file(struct lookup *state, struct pd_bytes name)
{
	PD_FREE char *path = strndup((const char *)name.data, name.size);
	if (!path)
		return pd_no_memory();
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open(path, &lines));
	for (struct pd_bytes line; pd_lines_next(&lines, &line);)
		PD_TRY(add_item(state, line));
	return pd_lines_finish(&lines);
}

static struct pd_error *start(struct cli *cli, void *opaque)
{
	struct lookup *state = opaque;
	pd_vec_each(word, &state->words) {
		if (state->streams)
			break;
		if (word->data[0] == '@' || pd_bytes_is(*word, "-"))
			PD_TRY(add_file(state, pd_bytes_skip(*word, word->data[0] == '@')));
		else
			PD_TRY(add_item(state, *word));
	}
	if (!state->streams && !state->items.count)
		pd_warn(&cli->reporter,
			"--probes-for-address: the list is empty; did the step that writes it fail?");
	return NULL;
}

/*
 * With --echo, standard output already reports each miss, so only the first few get a note. A
 * program that runs this as a coprocess may not read standard error, and a full pipe would block.
 */
static bool may_print_note(struct lookup *state)
{
	return !state->echoes || state->echoed_notes++ < PD_MAX_NAMED_MISSES;
}

static void report_misses(struct cli *cli, struct lookup *state)
{
	/* --echo gives the cause of a miss in every format but tsv, where the row is just empty. */
	const bool is_explained = state->echoes && cli->out.format != PD_TSV;
	assert(state->outcomes.count == state->items.count);
	const char *filter =
		cli_has(cli->args, OPT_FUNCTION) ? "either --function hides its probes, or " : "";
	size_t misses = 0;
	for (size_t i = 0; i < state->items.count; i++) {
		struct outcome *outcome = &state->outcomes.items[i];
		if (state->unreported_path && !outcome->is_settled &&
		    misses++ < PD_MAX_NAMED_MISSES && !is_explained && may_print_note(state))
			cli_note(cli, "%s: no probe at %.*s: %s%s", state->unreported_path,
				 PD_BYTES_ARG(state->items.items[i].text), filter,
				 pd_miss_advice(outcome->miss));
		*outcome = (struct outcome){ PD_MISS_UNKNOWN_NAME, false };
	}
	if (misses > PD_MAX_NAMED_MISSES && !state->echoes)
		cli_note(cli, "%s: and %zu more without a probe; --echo says why for each",
			 state->unreported_path, misses - PD_MAX_NAMED_MISSES);
	cli_raise(cli, misses ? CLI_NO : CLI_DONE);
	state->unreported_path = NULL;
}

/*
 * Turns the items into queries. A malformed item fails the list before anything is answered. When
 * streaming or with --echo, it is reported and the other items are still answered.
 */
static struct pd_error *read_items(struct session *session, struct pd_queries *queries)
{
	struct lookup *state = session->state;
	for (uint32_t i = 0; i < state->items.count; i++) {
		struct pd_query_item *item = &state->items.items[i];
		PD_TRY(pd_queries_add(queries, &session->reader, item, i));
		if (state->echoes)
			PD_TRY(pd_query_explain(&session->reader, item));
		if (!item->why_bad)
			continue;
		state->outcomes.items[i].is_settled = state->streams || state->echoes;
		cli_raise(session->cli, CLI_TROUBLE);
		if (!may_print_note(state))
			continue;
		struct pd_error *error = pd_error_create(
			PD_ERROR_REFUSED, "%s: cannot look up '%.*s': %s", session->cli->out.file,
			PD_BYTES_ARG(item->text), item->why_bad);
		if (!state->streams && !state->echoes)
			return error;
		cli_report(session->cli, error);
	}
	return NULL;
}

static struct pd_error *answer(struct session *session)
{
	struct lookup *state = session->state;
	PD_FREE_VEC struct pd_queries queries = { 0 };
	PD_TRY(read_items(session, &queries));
	const struct pd_listing *listing = session->workers.listing;
	PD_SCOPED(pd_lookup) lookup = { .tables = &session->tables,
					.cache = &session->cache,
					.queries = &queries,
					.filter = listing->filter,
					.jobs = listing->jobs,
					.needs_symbols = listing->source ||
							 session->cli->out.format == PD_TEXT };
	struct pd_answers answers = { .workers = &session->workers,
				      .items = state->items.items,
				      .count = state->items.count,
				      .echoes = state->echoes };
	PD_TRY(pd_render_answers(&answers, &lookup));
	pd_vec_each(query, &queries)
		state->outcomes.items[query->item].is_settled |= query->is_answered;
	/*
	 * Find the cause only for the misses that will be named, which are the first few. In an
	 * archive a later member may answer those, so there every miss needs its cause.
	 */
	const size_t limit = listing->probes->elf->is_object ? SIZE_MAX : PD_MAX_NAMED_MISSES;
	for (size_t i = 0, misses = 0; i < state->items.count && misses < limit; i++) {
		struct outcome *outcome = &state->outcomes.items[i];
		misses += !outcome->is_settled;
		if (outcome->is_settled || outcome->miss != PD_MISS_UNKNOWN_NAME)
			continue;
		PD_TRY(pd_query_explain(&session->reader, &state->items.items[i]));
		outcome->miss = state->items.items[i].miss;
	}
	return NULL;
}

/* Answers standard input a batch at a time, and flushes each batch. */
static struct pd_error *serve(struct session *session)
{
	struct cli *cli = session->cli;
	struct lookup *state = session->state;
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open("-", &lines));
	size_t batches = 0;
	for (bool more = true; more && !cli->out.sink->error;) {
		struct pd_bytes line;
		more = pd_lines_next(&lines, &line);
		if (more)
			PD_TRY(add_item(state, line));
		if (more && !pd_lines_may_block(&lines) && state->items.count < ITEMS_PER_BATCH)
			continue;
		if (++batches == PD_MAX_INDEXED_LOOKUPS)
			PD_TRY(pd_probe_tables_load_all(&session->tables));
		PD_TRY(answer(session));
		state->unreported_path = pd_sink_flush(cli->out.sink) ? NULL : cli->out.file;
		report_misses(cli, state);
		state->items.count = state->outcomes.count = 0;
		pd_arena_deinit(&state->text);
	}
	return pd_lines_finish(&lines);
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct lookup *state = opaque;
	if (state->unreported_path && state->unreported_path != input->path)
		report_misses(cli, state);
	if (state->streams && input->is_member) {
		state->streams = false;
		PD_TRY(add_file(state, pd_bytes_of("-")));
	}
	struct pd_listing listing;
	PD_SCOPED(session) session = { .cli = cli,
				       .state = state,
				       .workers = { .out = &cli->out, .listing = &listing } };
	pd_lookup_cache_init(&session.cache);
	PD_TRY(cli_listing(cli, input, &session.tables, &listing));
	listing.shows_match = state->options.fallback == PD_FALLBACK_NEAREST;
	PD_TRY(pd_query_reader_init(&session.reader, input->binary, &session.tables,
				    &state->options));
	cli_begin_report(cli, input);
	if (state->streams)
		return serve(&session);
	PD_TRY(answer(&session));
	state->unreported_path = input->path;
	if (!input->is_member)
		report_misses(cli, state);
	return NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	report_misses(cli, state);
	return NULL;
}

static void release(void *opaque)
{
	struct lookup *state = opaque;
	pd_vec_free(&state->words);
	pd_vec_free(&state->items);
	pd_vec_free(&state->outcomes);
	pd_arena_deinit(&state->text);
}

const struct cli_command cli_lookup = {
	.state_size = sizeof(struct lookup),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.release = release,
};
