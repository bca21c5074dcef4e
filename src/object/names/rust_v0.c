/*
 * A crate is written "Cs HASH _ NAME", and "B OFFSET _" refers back to an earlier byte. A search
 * for those patterns would also find them in identifiers, as in "6CsvRow6get_id". Nor can one skip
 * identifiers by their lengths alone, since a digit may as well start a constant.
 *
 * So the name is read by its grammar. The next byte always decides which rule applies, and a stack
 * holds the pieces that have yet to come.
 */
#include "object/names/rust_v0.h"

#define PREFIX "_R"
#define MOST_RULES 12 /* for one piece */
#define MOST_PIECES 4 /* in one rule */

enum piece {
	NOTHING,
	/* These have rules. A plural is a list. */
	PATH,
	CRATE_HASH,
	DISAMBIGUATOR,
	ARGUMENT,
	ARGUMENTS,
	TYPE,
	TYPES,
	LIFETIME,
	BINDER,
	SIGNATURE,
	ABI,
	TRAITS,
	BINDINGS,
	CONSTANT,
	CONSTANTS,
	VARIANT,
	FIELDS,
	/* These are read directly. */
	NAMESPACE,
	IDENTIFIER,
	NUMBER,
	HASH,
	OFFSET,
};

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/*
 * A rule applies if the next byte is one of its tags, which is then consumed. A rule without tags
 * applies if no earlier one does.
 */
static const struct rule {
	const char *tags;
	uint8_t pieces[MOST_PIECES];
} grammar[NAMESPACE][MOST_RULES] = {
	[PATH] = { { "C", { CRATE_HASH, IDENTIFIER } },
		   { "N", { NAMESPACE, PATH, DISAMBIGUATOR, IDENTIFIER } },
		   { "M", { DISAMBIGUATOR, PATH, TYPE } },
		   { "X", { DISAMBIGUATOR, PATH, TYPE, PATH } },
		   { "Y", { TYPE, PATH } },
		   { "I", { PATH, ARGUMENTS } },
		   { "B", { OFFSET } } },
	[CRATE_HASH] = { { "s", { HASH } }, { "", { NOTHING } } },
	[DISAMBIGUATOR] = { { "s", { NUMBER } }, { "", { NOTHING } } },
	[ARGUMENT] = { { "L", { NUMBER } }, { "K", { CONSTANT } }, { "", { TYPE } } },
	[ARGUMENTS] = { { "E", { NOTHING } }, { "", { ARGUMENT, ARGUMENTS } } },
	[TYPE] = { { LOWER_CASE, { NOTHING } },
		   { "RQ", { LIFETIME, TYPE } },
		   { "POS", { TYPE } },
		   { "A", { TYPE, CONSTANT } },
		   { "T", { TYPES } },
		   { "F", { BINDER, SIGNATURE } },
		   { "D", { BINDER, TRAITS, LIFETIME } },
		   { "", { PATH } } },
	[TYPES] = { { "E", { NOTHING } }, { "", { TYPE, TYPES } } },
	[LIFETIME] = { { "L", { NUMBER } }, { "", { NOTHING } } },
	[BINDER] = { { "G", { NUMBER } }, { "", { NOTHING } } },
	[SIGNATURE] = { { "U", { SIGNATURE } },
			{ "K", { ABI, SIGNATURE } },
			{ "", { TYPES, TYPE } } },
	[ABI] = { { "C", { NOTHING } }, { "", { IDENTIFIER } } },
	[TRAITS] = { { "E", { NOTHING } }, { "", { PATH, BINDINGS, TRAITS } } },
	[BINDINGS] = { { "p", { IDENTIFIER, ARGUMENT, BINDINGS } }, { "", { NOTHING } } },
	[CONSTANT] = { { "p", { NOTHING } },
		       { LOWER_CASE, { NUMBER } },
		       { "RQ", { CONSTANT } },
		       { "AT", { CONSTANTS } },
		       { "V", { PATH, VARIANT } },
		       { "B", { OFFSET } } },
	[CONSTANTS] = { { "E", { NOTHING } }, { "", { CONSTANT, CONSTANTS } } },
	[VARIANT] = { { "U", { NOTHING } }, { "T", { CONSTANTS } }, { "S", { FIELDS } } },
	[FIELDS] = { { "E", { NOTHING } },
		     { "", { DISAMBIGUATOR, IDENTIFIER, CONSTANT, FIELDS } } },
};

void pd_v0_reader_init(struct pd_v0_reader *reader, struct pd_bytes name)
{
	reader->text = pd_bytes_skip(name, strlen(PREFIX));
	reader->at = 0;
	/* The function's path may be followed by that of the crate which instantiated it. */
	reader->pending[0] = reader->pending[1] = PATH;
	reader->count = pd_bytes_starts(name, PREFIX) ? 2 : 0;
}

/* Consumes the next byte if it is in `choices`, and returns its position there. Otherwise -1. */
static int take(struct pd_v0_reader *reader, const char *choices)
{
	const uint8_t byte = reader->at < reader->text.size ? reader->text.data[reader->at] : 0;
	const char *found = byte ? strchr(choices, byte) : NULL;
	reader->at += found != NULL;
	return found ? (int)(found - choices) : -1;
}

#define DECIMAL "0123456789"
#define LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Base 62 up to a "_", where no digits stand for 0 and "0" for 1. It also skips a constant's hex.
 */
static bool read_number(struct pd_v0_reader *reader, uint64_t *ret)
{
	const size_t start = reader->at;
	uint64_t value = 0;
	for (int digit; (digit = take(reader, DECIMAL LETTERS)) >= 0;)
		value = value * strlen(DECIMAL LETTERS) + (uint64_t)digit;
	*ret = reader->at == start ? 0 : value + 1;
	return take(reader, "_") >= 0;
}

/* It is a "u" if in Punycode, its length, perhaps a "_", and its bytes. */
static bool skip_identifier(struct pd_v0_reader *reader)
{
	take(reader, "u");
	int digit = take(reader, DECIMAL);
	if (digit < 0)
		return false;
	size_t size = (size_t)digit;
	while (size && size < reader->text.size && (digit = take(reader, DECIMAL)) >= 0)
		size = 10 * size + (size_t)digit;
	take(reader, "_");
	if (size > reader->text.size - reader->at)
		return false;
	reader->at += size;
	return true;
}

/* Pushes the pieces of the rule that applies, so that the first is on top. */
static bool expand(struct pd_v0_reader *reader, enum piece piece)
{
	const struct rule *rule = grammar[piece];
	while (rule->tags && *rule->tags && take(reader, rule->tags) < 0)
		rule++;
	if (!rule->tags || reader->count + MOST_PIECES > PD_V0_MAX_PENDING)
		return false;
	for (size_t i = MOST_PIECES; i--;) {
		if (rule->pieces[i])
			reader->pending[reader->count++] = rule->pieces[i];
	}
	return true;
}

bool pd_v0_next_part(struct pd_v0_reader *reader, struct pd_v0_part *ret)
{
	while (reader->count) {
		const enum piece piece = reader->pending[--reader->count];
		const size_t start = reader->at;
		uint64_t value = 0;
		const bool is_valid = piece < NAMESPACE	    ? expand(reader, piece)
				      : piece == NAMESPACE  ? take(reader, LETTERS) >= 0
				      : piece == IDENTIFIER ? skip_identifier(reader)
							    : read_number(reader, &value);
		if (!is_valid) {
			reader->count = 0;
		} else if (piece == HASH || piece == OFFSET) {
			*ret = (struct pd_v0_part){ start, reader->at - start, value,
						    .is_hash = piece == HASH };
			return true;
		}
	}
	return false;
}
