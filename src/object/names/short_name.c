/*
 * Shortens a demangled name by its brackets, without parsing C++ or Rust. One pass copies tokens
 * and skips each bracketed group that holds parameters or template arguments:
 *
 *   (anonymous namespace)::Table<int>::get(char) const   becomes   Table::get
 *
 * Operators are single tokens, so the "<" of operator< opens no group.
 */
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

/* The length of the first of `choices` that `text` starts with, or 0. List the longest first. */
static size_t prefix_size(struct pd_bytes text, const char *const *choices)
{
	while (*choices && !pd_bytes_starts(text, *choices))
		choices++;
	return *choices ? strlen(*choices) : 0;
}

/*
 * The length of the next token: a word, an operator's whole name such as "operator<<", or a byte.
 */
static size_t token_size(struct pd_bytes text)
{
	static const char *const brackets[] = { "<=>", "<<=", ">>=", "->*", " new[]", " delete[]",
						"<<",  ">>",  "<=",  ">=",  "->",     "()",
						"[]",  "<",   ">",   NULL };
	size_t size = 0;
	while (size < text.size && is_word_byte(text.data[size]))
		size++;
	if (pd_bytes_is(pd_bytes_head(text, size), OPERATOR))
		return size + prefix_size(pd_bytes_skip(text, size), brackets);
	return size ? size : pd_bytes_starts(text, "->") ? 2 : 1;
}

/*
 * The length of the bracketed group that `text` starts with. Inside parentheses, < and > may be
 * comparisons, so they are not counted there.
 */
static size_t group_size(struct pd_bytes text)
{
	size_t parentheses = 0, brackets = 0, at = 0;
	do {
		const uint8_t byte = text.data[at];
		if (byte == '(' || (byte == ')' && parentheses))
			parentheses += byte == '(' ? 1 : SIZE_MAX;
		else if (!parentheses && (byte == '<' || byte == '['))
			brackets++;
		else if (!parentheses && brackets && (byte == '>' || byte == ']'))
			brackets--;
		at += token_size(pd_bytes_skip(text, at));
	} while (at < text.size && (parentheses || brackets));
	return at;
}

/* Whether `text` is just the "::h0123456789abcdef" that ends a name in Rust's legacy mangling. */
static bool is_rust_hash(struct pd_bytes text)
{
	uint64_t hash;
	return text.size == strlen("::h") + RUST_HASH_DIGITS && pd_bytes_starts(text, "::h") &&
	       pd_parse_hex(pd_bytes_skip(text, strlen("::h")), &hash);
}

/*
 * How many bytes at the start of `text` a short name leaves out. `starts_component` says that
 * `text` is the start of the name or follows "::", where a bracket is part of the name.
 */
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
	for (size_t more; (more = prefix_size(pd_bytes_skip(text, size), qualifiers));)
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

	/* Demangling dropped the suffixes, so add those that people want to see, such as .cold. */
	const bool is_mangled = pd_bytes_starts(name, "_Z") || pd_bytes_starts(name, "_R");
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

		/* In "operator std::string", the spaces and colons belong to the name. */
		if (size == strlen(OPERATOR) && pd_bytes_starts(rest, OPERATOR " "))
			return rest;
		const bool separates = rest.data[0] == ':' || rest.data[0] == ' ';
		rest = pd_bytes_skip(rest, size);
		plain = separates && rest.size ? rest : plain;
	}
	return plain;
}
