/* --discriminators, --decode-discriminator and --encode-discriminator. */
#include <inttypes.h>
#include <strings.h>

#include "cli/cli.h"
#include "probes/format/discriminator.h"
#include "report/discriminators.h"

enum {
	LIST = CLI_FIRST_KEY,
	DECODE,
	ENCODE
};

struct request {
	uint32_t value;
	bool is_encoded, lost_base;
};

struct discriminators {
	bool lists;
	PD_VEC(struct request) requests;
};

static const struct argp_option options[] = {
	{ "discriminators", LIST, NULL, 0, "List the probe discriminators in DWARF, decoded",
	  CLI_READING },
	{ "decode-discriminator", DECODE, "N", 0, "Decode one discriminator; needs no FILE",
	  CLI_READING },
	{ "encode-discriminator", ENCODE, "FIELDS", 0,
	  "Encode one, as in index=5,type=direct,factor=100,base=2", CLI_READING },
	{ 0 },
};

static uint32_t parse_bounded(struct pd_bytes text, const char *what, uint32_t least, uint32_t most,
			      const struct argp_state *usage)
{
	uint64_t value = 0;
	if (!pd_parse_number(text, &value) || value < least || value > most)
		argp_error(usage,
			   "%s must be a number from %" PRIu32 " to %" PRIu32
			   ", in decimal or with 0x",
			   what, least, most);
	return (uint32_t)value;
}

static uint32_t parse_type(struct pd_bytes text, const struct argp_state *usage)
{
	if (pd_bytes_is_word(text, "indirect") || pd_bytes_is_word(text, "IndirectCall") ||
	    pd_bytes_is_word(text, "1"))
		return PD_INDIRECT_CALL;
	if (!pd_bytes_is_word(text, "direct") && !pd_bytes_is_word(text, "DirectCall") &&
	    !pd_bytes_is_word(text, "2"))
		argp_error(
			usage,
			"--encode-discriminator: type must be direct or indirect; only calls have probe discriminators");
	return PD_DIRECT_CALL;
}

enum field {
	INDEX,
	TYPE,
	FACTOR,
	ATTRIBUTES,
	BASE,
	FIELD_COUNT
};

static void set_field(struct pd_discriminator *fields, enum field field, struct pd_bytes text,
		      const struct argp_state *usage)
{
	if (field == INDEX)
		fields->index = parse_bounded(text, "--encode-discriminator: index", 1,
					      PD_MAX_DISCRIMINATOR_INDEX, usage);
	else if (field == TYPE)
		fields->type = parse_type(text, usage);
	else if (field == FACTOR)
		fields->factor = parse_bounded(text, "--encode-discriminator: factor", 0,
					       PD_FULL_FACTOR, usage);
	else if (field == ATTRIBUTES)
		fields->attributes = parse_bounded(text, "--encode-discriminator: attributes", 0,
						   PD_MAX_DISCRIMINATOR_ATTRIBUTES, usage);
	else
		fields->base =
			parse_bounded(text, "--encode-discriminator: base", 0, UINT32_MAX, usage);
}

static struct request parse_fields(struct pd_bytes list, const struct argp_state *usage)
{
	static const char *const names[FIELD_COUNT] = { "index", "type", "factor", "attributes",
							"base" };
	struct pd_discriminator fields = { .factor = PD_FULL_FACTOR };
	bool is_given[FIELD_COUNT + 1] = { [FIELD_COUNT] = true };
	while (list.size) {
		struct pd_bytes name, text;
		pd_bytes_cut(list, ",", &text, &list);
		pd_bytes_cut(text, "=", &name, &text);
		enum field field = INDEX;
		while (field < FIELD_COUNT && !pd_bytes_is_word(pd_bytes_trim(name), names[field]))
			field++;
		if (is_given[field])
			argp_error(
				usage,
				"--encode-discriminator takes each of index=, type=, factor=, attributes= and base= at most once, separated by commas");
		is_given[field] = true;
		set_field(&fields, field, pd_bytes_trim(text), usage);
	}
	if (!is_given[INDEX] || !is_given[TYPE])
		argp_error(
			usage,
			"--encode-discriminator needs an index and a type, as in index=5,type=direct");
	fields.has_base = is_given[BASE];
	return (struct request){ pd_discriminator_encode(&fields), true,
				 fields.has_base && !pd_discriminator_packs_base(&fields) };
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct discriminators *command = state->input;
	struct request request = { 0 };
	switch (key) {
	case LIST:
		command->lists = true;
		return 0;
	case DECODE:
		request.value =
			parse_bounded(pd_bytes_trim(pd_bytes_of(argument)),
				      "the value for --decode-discriminator", 0, UINT32_MAX, state);
		break;
	case ENCODE:
		request = parse_fields(pd_bytes_of(argument), state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return pd_vec_push(&command->requests, request) ? 0 : ENOMEM;
}

static enum cli_role prepare(struct cli *cli, void *state, const struct argp_state *usage)
{
	(void)cli;
	(void)usage;
	const struct discriminators *command = state;
	if (!command->lists && !command->requests.count)
		return CLI_UNUSED;
	return command->lists ? CLI_ACTION : CLI_STANDALONE;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	(void)state;
	PD_FREE_VEC struct pd_call_marks marks = { 0 };
	PD_TRY(pd_call_marks_find(input->binary, input->filter, &marks));
	cli_begin_report(cli, input);
	pd_render_call_marks(&cli->out, pd_binary_elf(input->binary), &marks, input->source);
	return NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	const struct discriminators *command = state;
	struct pd_out out = cli->out;
	out.file = NULL;
	pd_vec_each(request, &command->requests) {
		struct pd_discriminator fields;
		const char *why_not = pd_discriminator_decode(request->value, &fields);
		if (request->lost_base)
			pd_warn(&cli->reporter,
				"the base is left out: it is packed only if the index is at most %u and the base at most %u",
				PD_MAX_INDEX_WITH_BASE, PD_MAX_DISCRIMINATOR_BASE);
		if (why_not)
			cli_report(
				cli,
				pd_error_create(
					PD_ERROR_ABSENT,
					"%" PRIu32 " (0x%" PRIx32
					") is not a probe discriminator: %s; it is an ordinary or a flow-sensitive one",
					request->value, request->value, why_not));
		else
			pd_render_discriminator(&out, request->value, request->is_encoded);
	}
	return NULL;
}

static void release(void *state)
{
	struct discriminators *command = state;
	pd_vec_free(&command->requests);
}

const struct cli_command cli_discriminators = {
	.options = options,
	.state_size = sizeof(struct discriminators),
	.parse = parse,
	.prepare = prepare,
	.run = run,
	.finish = finish,
	.release = release,
};
