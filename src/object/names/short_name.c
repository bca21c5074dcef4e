#include "object/names/short_name.h"

#include "object/names/demangle.h"
#include "object/names/suffixes.h"

#define OPERATOR "operator"
#define RUST_HASH_DIGITS 16

static bool is_word_byte(uint8_t byte)
{
	return byte == '_' || byte == '$' || byte >= 0x80 || (byte >= '0' && byte <= '9') ||
	       ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* The size of the longest of `choices`, which are in falling length, that starts `text`. */
static size_t starting(struct pd_bytes text, const char *const *choices)
{
	while (*choices && !pd_bytes_starts(text, *choices))
		choices++;
	return *choices ? strlen(*choices) : 0;
}

/* A word; or an operator's whole name, whose brackets open nothing; or else one byte. */
static size_t token_size(struct pd_bytes text)
{
	static const char *const brackets[] = { "<=>", "<<=", ">>=", "->*", " new[]", " delete[]",
						"<<",  ">>",  "<=",  ">=",  "->",     "()",
						"[]",  "<",   ">",   NULL };
	size_t size = 0;
	while (size < text.size && is_word_byte(text.data[size]))
		size++;
	if (pd_bytes_is(pd_bytes_head(text, size), OPERATOR))
		return size + starting(pd_bytes_skip(text, size), brackets);
	return size ? size : pd_bytes_starts(text, "->") ? 2 : 1;
}

/* The size of the bracketed group that starts `text`. In parentheses, < and > may compare. */
static size_t group_size(struct pd_bytes text)
{
	size_t round = 0, other = 0, at = 0;
	do {
		const uint8_t byte = text.data[at];
		if (byte == '(' || (byte == ')' && round))
			round += byte == '(' ? 1 : SIZE_MAX;
		else if (!round && (byte == '<' || byte == '['))
			other++;
		else if (!round && other && (byte == '>' || byte == ']'))
			other--;
		at += token_size(pd_bytes_skip(text, at));
	} while (at < text.size && (round || other));
	return at;
}

static bool is_rust_hash(struct pd_bytes text)
{
	uint64_t hash;
	return text.size == strlen("::h") + RUST_HASH_DIGITS && pd_bytes_starts(text, "::h") &&
	       pd_parse_hex(pd_bytes_skip(text, strlen("::h")), &hash);
}

/* How many leading bytes of `text` a short name leaves out. */
static size_t dropped_size(struct pd_bytes text, bool starts_component)
{
	static const char *const qualifiers[] = { " volatile", " const", " &&", " &", NULL };
	if (pd_bytes_starts(text, "(anonymous namespace)::"))
		return strlen("(anonymous namespace)::");
	if (is_rust_hash(text))
		return text.size;
	/* Rust writes f::<T> for arguments, but <T as Trait>::f and m::<impl T>::f for types. */
	if (pd_bytes_starts(text, "::<") && !pd_bytes_starts(text, "::<impl "))
		return 2 + group_size(pd_bytes_skip(text, 2));
	if (pd_bytes_starts(text, " <") || pd_bytes_starts(text, " ["))
		return 1 + group_size(pd_bytes_skip(text, 1));
	if ((text.data[0] == '<' && !starts_component) || pd_bytes_starts(text, "[abi:"))
		return group_size(text);
	if (text.data[0] != '(' || starts_component)
		return 0;
	size_t size = group_size(text);
	for (size_t more; (more = starting(pd_bytes_skip(text, size), qualifiers));)
		size += more;
	return size;
}

static void put_shortened(struct pd_bytes text, struct pd_sink *memory)
{
	for (uint8_t previous = ':'; text.size;) {
		size_t size = dropped_size(text, previous == ':');
		if (!size) {
			size = token_size(text);
			pd_put_data(memory, text.data, size);
			previous = text.data[size - 1];
		}
		text = pd_bytes_skip(text, size);
	}
}

void pd_short_name(struct pd_bytes name, struct pd_sink *memory)
{
	PD_SCOPED(pd_sink) readable = { 0 };
	pd_demangle_short(name, &readable);
	const size_t start = memory->size;
	if (readable.error)
		memory->error = readable.error;
	put_shortened(pd_sink_bytes(&readable), memory);

	/* The demangler drops suffixes. Rust's older names have dots of their own, before an E. */
	struct pd_bytes stem, suffixes;
	const bool is_mangled = pd_bytes_starts(name, "_Z") || pd_bytes_starts(name, "_R");

	if (is_mangled && pd_bytes_cut(name, "17h", &stem, &suffixes) &&
	    suffixes.size > RUST_HASH_DIGITS && suffixes.data[RUST_HASH_DIGITS] == 'E')
		name = suffixes;
	const bool was_demangled = is_mangled && !pd_bytes_starts(pd_sink_bytes(&readable), "_Z");
	const size_t shown = was_demangled ? pd_without_suffixes(name).size : readable.size;
	pd_put_stable_name(pd_bytes_skip(name, shown), memory);
	if (memory->size == start)
		pd_put_bytes(memory, name);
}

struct pd_bytes pd_plain_name(struct pd_bytes short_name)
{
	struct pd_bytes plain = short_name;
	for (struct pd_bytes rest = short_name; rest.size;) {
		const size_t size = token_size(rest);
		const bool is_operator = pd_bytes_starts(rest, OPERATOR) &&
					 (rest.size == strlen(OPERATOR) ||
					  !is_word_byte(rest.data[strlen(OPERATOR)]));
		/* The type of a conversion may have spaces and namespaces. */
		if (is_operator && size == strlen(OPERATOR) && pd_bytes_starts(rest, OPERATOR " "))
			return rest;
		const bool separates = rest.data[0] == ':' || rest.data[0] == ' ';
		rest = pd_bytes_skip(rest, size);
		plain = separates && rest.size ? rest : plain;
	}
	return plain;
}
