/* --probes-for-address. */
#include <ctype.h>
#include <errno.h>

#include "base/arena.h"
#include "base/lines.h"
#include "cli/cli.h"
#include "render/listing.h"

#define MOST_NAMED_MISSES 5
#define MOST_STREAMED_ITEMS 262144

enum {
	KEY_LIST = CLI_FIRST_KEY,
	KEY_NEAREST,
	KEY_LOAD_ADDRESS
};

static const struct argp_option options[] = {
	{ "probes-for-address", KEY_LIST, "LIST", 0,
	  "The probes at each ADDR, FROM-TO or SYMBOL[+OFFSET]; @FILE and - give one a line",
	  CLI_READING },
	{ "nearest", KEY_NEAREST, NULL, 0, "On a miss, the closest probes below in the function",
	  CLI_READING_OPTIONS },
	{ "load-address", KEY_LOAD_ADDRESS, "ADDR", 0, "Where the PIE or library was mapped",
	  CLI_READING_OPTIONS },
	{ 0 },
};

struct item {
	struct pd_bytes text;
	bool is_known, is_answered; /* in any member of the archive */
};

struct lookup {
	PD_VEC(struct pd_bytes) words; /* of the LISTs, cut at commas */
	struct pd_lookup_options options;
	bool streams; /* the list is standard input alone, and has not been read yet */

	PD_VEC(struct item) items;
	struct pd_arena text;
	const char *asked; /* the path whose misses have not been reported yet */
};

static error_t add_words(struct lookup *state, const char *list, const struct argp_state *usage)
{
	const size_t before = state->words.count;
	struct pd_bytes word, rest = pd_bytes_of(list);
	while (rest.size) {
		pd_bytes_cut(rest, ",", &word, &rest);
		word = pd_bytes_trim(word);
		if (word.size && !pd_vec_push(&state->words, word))
			return ENOMEM;
	}
	if (state->words.count == before)
		argp_error(usage,
			   "--probes-for-address: LIST is empty; give an address or a symbol");
	return 0;
}

static error_t parse(int key, char *argument, struct argp_state *usage)
{
	struct lookup *state = usage->input;
	switch (key) {
	case KEY_LIST:
		return add_words(state, argument, usage);
	case KEY_NEAREST:
		state->options.nearest = true;
		return 0;
	case KEY_LOAD_ADDRESS:
		state->options.is_loaded = true;
		if (!pd_parse_hex(pd_bytes_of(argument), &state->options.load_address))
			argp_error(usage, "--load-address=%s: give a hexadecimal address",
				   argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static enum cli_role prepare(struct cli *cli, void *opaque, const struct argp_state *usage)
{
	struct lookup *state = opaque;
	pd_vec_each(word, &state->words) {
		if (pd_bytes_is(*word, "-") || pd_bytes_is(*word, "@-")) {
			cli_claim(&cli->stdin_user, "--probes-for-address", usage);
			state->streams = state->words.count == 1 && cli->files.count == 1;
		}
	}
	return state->words.count ? CLI_ACTION : CLI_UNUSED;
}

static struct pd_error *add_item(struct lookup *state, struct pd_bytes text)
{
	text = pd_bytes_trim(text);
	if (!text.size || text.data[0] == '#')
		return NULL;
	const struct item item = { .text = pd_arena_copy(&state->text, text) };
	if (!item.text.data || state->items.count == PD_NONE || !pd_vec_push(&state->items, item))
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

static void report_miss(struct cli *cli, const struct lookup *state, const struct item *item)
{
	uint64_t address;
	const bool is_number =
		pd_scan_hex(item->text, &address) == item->text.size || isdigit(item->text.data[0]);
	const bool is_symbol = !is_number && !memchr(item->text.data, '+', item->text.size);
	const char *what = "no probe at",
		   *advice = "; --nearest finds the closest below an address";
	if (!item->is_known && !is_number) {
		what = "no function symbol for";
		advice = "; give the linkage name, as nm prints it";
	} else if (!item->is_known) {
		advice = ", which is below --load-address";
	} else if (is_symbol) {
		what = "no probe at the first byte of";
		advice = "; --probes --function=NAME lists all of a function's";
	} else if (state->options.nearest) {
		advice = " or below it in a function";
	}
	cli_note(cli, "%s: %s %.*s%s", state->asked, what, PD_BYTES_ARG(item->text), advice);
}

static void report_misses(struct cli *cli, struct lookup *state)
{
	size_t misses = 0;
	pd_vec_each(item, &state->items) {
		if (state->asked && !item->is_answered && misses++ < MOST_NAMED_MISSES)
			report_miss(cli, state, item);
		item->is_known = item->is_answered = false;
	}
	if (misses > MOST_NAMED_MISSES)
		cli_note(cli, "%s: and %zu more without a probe", state->asked,
			 misses - MOST_NAMED_MISSES);
	cli_raise(cli, misses ? CLI_NO : CLI_DONE);
	state->asked = NULL;
}

/* A bad item ends a list before any answer; a coprocess is told and served on. */
static struct pd_error *answer(struct cli *cli, struct lookup *state,
			       struct pd_listing_workers *workers)
{
	PD_FREE_VEC struct pd_queries queries = { 0 };
	for (uint32_t i = 0; i < state->items.count; i++) {
		struct item *item = &state->items.items[i];
		const char *why = pd_queries_add(&queries, &state->options, item->text, i);
		if (!why)
			continue;
		struct pd_error *error =
			pd_error_create(PD_ERROR_REFUSED, "%s: cannot look up '%.*s': %s",
					cli->out.file, PD_BYTES_ARG(item->text), why);
		if (!state->streams)
			return error;
		cli_report(cli, error);
		item->is_answered = true;
	}
	const struct pd_listing *listing = workers->listing;
	PD_SCOPED(pd_lookup) lookup = { .probes = listing->probes,
					.queries = &queries,
					.filter = listing->filter,
					.jobs = listing->jobs };
	do {
		PD_TRY(pd_lookup_next(&lookup));
		PD_TRY(pd_render_results(workers, &lookup));
	} while (lookup.results.count);
	pd_vec_each(query, &queries) {
		state->items.items[query->item].is_known = true;
		state->items.items[query->item].is_answered |= query->is_answered;
	}
	return NULL;
}

static struct pd_error *serve(struct cli *cli, struct lookup *state,
			      struct pd_listing_workers *workers)
{
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_TRY(pd_lines_open("-", &lines));
	for (bool more = true; more && !cli->out.sink->error;) {
		struct pd_bytes line;
		more = pd_lines_next(&lines, &line);
		if (more)
			PD_TRY(add_item(state, line));
		if (more && !pd_lines_may_block(&lines) && state->items.count < MOST_STREAMED_ITEMS)
			continue;
		PD_TRY(answer(cli, state, workers));
		state->asked = pd_sink_flush(cli->out.sink) ? NULL : cli->out.file;
		report_misses(cli, state);
		state->items.count = 0;
		pd_arena_deinit(&state->text);
	}
	return pd_lines_finish(&lines);
}

static struct pd_error *run(struct cli *cli, void *opaque, struct cli_input *input)
{
	struct lookup *state = opaque;
	if (state->asked && state->asked != input->path)
		report_misses(cli, state);
	if (state->streams && input->is_member) {
		state->streams = false;
		PD_TRY(add_file(state, pd_bytes_of("-")));
	}
	struct pd_listing listing;
	PD_TRY(cli_listing(cli, input, &listing));
	state->options.probes = listing.probes;
	PD_SCOPED(pd_listing_workers) workers = { .out = &cli->out, .listing = &listing };
	cli_begin_report(cli, input);
	if (state->streams)
		return serve(cli, state, &workers);
	PD_TRY(answer(cli, state, &workers));
	state->asked = input->path;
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
	pd_arena_deinit(&state->text);
}

const struct cli_command cli_lookup = {
	.options = options,
	.state_size = sizeof(struct lookup),
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.release = release,
};
