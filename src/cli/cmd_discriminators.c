/*
 * The DWARF discriminators that carry call probes. --discriminators lists those of FILE.
 * --decode-discriminator and --encode-discriminator convert single values, and need no FILE.
 */
#include <inttypes.h>
#include <strings.h>

#include "cli/cli.h"
#include "probes/format/discriminator.h"
#include "report/discriminators.h"

struct request {
	uint32_t value;
	bool is_encoded; /* by --encode-discriminator */
	bool lost_base;	 /* a base was given, but does not fit beside the index */
};

struct conversions {
	PD_VEC(struct request) requests;
};

static uint32_t parse_bounded(struct pd_bytes text, const char *what, uint32_t min, uint32_t max)
{
	uint64_t value = 0;
	if (!pd_parse_number(text, &value) || value < min || value > max)
		cli_bad_usage("%s must be a number from %" PRIu32 " to %" PRIu32
			      ", in decimal or with 0x",
			      what, min, max);
	return (uint32_t)value;
}

static uint32_t parse_type(struct pd_bytes text)
{
	if (pd_bytes_is_word(text, "indirect") || pd_bytes_is_word(text, "IndirectCall") ||
	    pd_bytes_is_word(text, "1"))
		return PD_INDIRECT_CALL;
	if (!pd_bytes_is_word(text, "direct") && !pd_bytes_is_word(text, "DirectCall") &&
	    !pd_bytes_is_word(text, "2"))
		cli_bad_usage(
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

static void set_field(struct pd_discriminator *fields, enum field field, struct pd_bytes text)
{
	if (field == INDEX)
		fields->index = parse_bounded(text, "--encode-discriminator: index", 1,
					      PD_MAX_DISCRIMINATOR_INDEX);
	else if (field == TYPE)
		fields->type = parse_type(text);
	else if (field == FACTOR)
		fields->factor =
			parse_bounded(text, "--encode-discriminator: factor", 0, PD_FULL_FACTOR);
	else if (field == ATTRIBUTES)
		fields->attributes = parse_bounded(text, "--encode-discriminator: attributes", 0,
						   PD_MAX_DISCRIMINATOR_ATTRIBUTES);
	else
		fields->base = parse_bounded(text, "--encode-discriminator: base", 0, UINT32_MAX);
}

static struct request parse_fields(struct pd_bytes list)
{
	static const char *const names[FIELD_COUNT] = { "index", "type", "factor", "attributes",
							"base" };
	struct pd_discriminator fields = { .factor = PD_FULL_FACTOR };
	/* An unknown name finds the last entry, and so is refused like a repeated one. */
	bool is_given[FIELD_COUNT + 1] = { [FIELD_COUNT] = true };
	while (list.size) {
		struct pd_bytes name, text;
		pd_bytes_cut(list, ",", &text, &list);
		pd_bytes_cut(text, "=", &name, &text);
		enum field field = INDEX;
		while (field < FIELD_COUNT && !pd_bytes_is_word(pd_bytes_trim(name), names[field]))
			field++;
		if (is_given[field])
			cli_bad_usage(
				"--encode-discriminator takes each of index=, type=, factor=, attributes= and base= at most once, separated by commas");
		is_given[field] = true;
		set_field(&fields, field, pd_bytes_trim(text));
	}
	if (!is_given[INDEX] || !is_given[TYPE])
		cli_bad_usage(
			"--encode-discriminator needs an index and a type, as in index=5,type=direct");
	fields.has_base = is_given[BASE];
	return (struct request){ pd_discriminator_encode(&fields), true,
				 fields.has_base && !pd_discriminator_packs_base(&fields) };
}

static struct pd_error *prepare(struct cli *cli, void *state)
{
	struct conversions *command = state;
	pd_vec_each(arg, &cli->args->in_order) {
		struct request request = { 0 };
		if (arg->id == OPT_ENCODE)
			request = parse_fields(pd_bytes_of(arg->value));
		else if (arg->id == OPT_DECODE)
			request.value = parse_bounded(pd_bytes_trim(pd_bytes_of(arg->value)),
						      "the value for --decode-discriminator", 0,
						      UINT32_MAX);
		else
			continue;
		if (!pd_vec_push(&command->requests, request))
			return pd_no_memory();
	}
	return NULL;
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
	const struct conversions *command = state;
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
	struct conversions *command = state;
	pd_vec_free(&command->requests);
}

const struct cli_command cli_discriminators = { .run = run };

const struct cli_command cli_convert_discriminators = {
	.state_size = sizeof(struct conversions),
	.prepare = prepare,
	.finish = finish,
	.release = release,
};
