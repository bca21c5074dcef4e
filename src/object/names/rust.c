/*
 * A v0 name is not parsed, since only two of its parts depend on the hashes. A crate is written
 * "Cs HASH _ NAME", and "B OFFSET _" refers back to an earlier byte. A hash has no leading zeros,
 * so a new one may be shorter, which moves the offsets after it. The stem therefore counts them as
 * if the hashes were absent. If an identifier happens to look like either part, equal functions may
 * get different stems, and then they are only not matched.
 */
#include "object/names/rust.h"

#define LEGACY_HASH_DIGITS 16
#define V0_PREFIX "_R"
/* A hash has 64 bits. One in 10^9 has fewer digits than the least here. */
#define LEAST_HASH_DIGITS 6
#define MOST_HASH_DIGITS 11
#define MOST_OFFSET_DIGITS 3
#define MOST_CRATES 64 /* in one name; later ones keep their hashes */

static bool is_digit(uint8_t byte)
{
	return byte >= '0' && byte <= '9';
}

size_t pd_legacy_rust_size(struct pd_bytes name)
{
	if (!pd_bytes_starts(name, "_ZN"))
		return 0;
	struct pd_bytes last = { 0 };
	size_t at = strlen("_ZN");
	while (at < name.size && is_digit(name.data[at])) {
		size_t size = 0;
		for (; at < name.size && is_digit(name.data[at]) && size < name.size; at++)
			size = 10 * size + (size_t)(name.data[at] - '0');
		last = pd_bytes_head(pd_bytes_skip(name, at), size);
		at += last.size;
	}
	const struct pd_bytes rest = pd_bytes_skip(name, at);
	uint64_t hash;
	const bool is_legacy = (pd_bytes_is(rest, "E") || pd_bytes_starts(rest, "E.")) &&
			       last.size == 1 + LEGACY_HASH_DIGITS && last.data[0] == 'h' &&
			       pd_parse_hex(pd_bytes_skip(last, 1), &hash);
	return is_legacy ? at + 1 : 0;
}

/*
 * Reads the base-62 number that `text` starts with, up to its "_", and returns how many bytes it
 * has with that. Returns 0 if there is none of at most `most_digits`.
 */
static size_t read_base62(struct pd_bytes text, size_t most_digits, uint64_t *ret)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	const size_t radix = sizeof(digits) - 1;
	uint64_t value = 0;
	for (size_t i = 0; i < text.size && i <= most_digits; i++) {
		if (text.data[i] == '_') {
			*ret = i ? value + 1 : 0;
			return i + 1;
		}
		const char *digit = memchr(digits, text.data[i], radix);
		if (!digit)
			break;
		value = value * radix + (uint64_t)(digit - digits);
	}
	return 0;
}

/* The size of the "Cs HASH _" that `text` starts with, or 0. */
static size_t crate_hash_size(struct pd_bytes text)
{
	if (!pd_bytes_starts(text, "Cs"))
		return 0;
	uint64_t hash;
	const size_t size = read_base62(pd_bytes_skip(text, 2), MOST_HASH_DIGITS, &hash);
	return size > LEAST_HASH_DIGITS ? 2 + size : 0;
}

static bool is_v0(struct pd_bytes name)
{
	if (!pd_bytes_starts(name, V0_PREFIX))
		return false;
	while (name.size && !crate_hash_size(name))
		name = pd_bytes_skip(name, 1);
	return name.size;
}

bool pd_is_rust_name(struct pd_bytes name)
{
	return is_v0(name) || pd_legacy_rust_size(name);
}

/* `path` is what follows the prefix, from where offsets count. */
static void put_v0_stem(struct pd_bytes path, struct pd_sink *memory)
{
	struct {
		size_t start, size;
	} hashes[MOST_CRATES];
	size_t count = 0;
	for (size_t at = 0, size; at < path.size; at += size) {
		const struct pd_bytes rest = pd_bytes_skip(path, at);
		uint64_t offset;
		if (count < MOST_CRATES && (size = crate_hash_size(rest))) {
			hashes[count].start = at;
			hashes[count++].size = size;
			pd_put(memory, "C#");
		} else if (rest.data[0] == 'B' &&
			   (size = read_base62(pd_bytes_skip(rest, 1), MOST_OFFSET_DIGITS,
					       &offset)) &&
			   offset < at) {
			uint64_t without_hashes = offset;
			for (size_t i = 0; i < count && hashes[i].start < offset; i++)
				without_hashes -= hashes[i].size - 1;
			pd_put(memory, "B#");
			pd_put_decimal(memory, without_hashes);
			pd_put_char(memory, '_');
			size++;
		} else {
			pd_put_data(memory, rest.data, size = 1);
		}
	}
}

void pd_put_rust_stem(struct pd_bytes name, struct pd_sink *memory)
{
	const size_t legacy = pd_legacy_rust_size(name);
	if (!legacy) {
		put_v0_stem(pd_bytes_skip(name, strlen(V0_PREFIX)), memory);
		return;
	}
	pd_put_data(memory, name.data, legacy - 1 - LEGACY_HASH_DIGITS);
	pd_put_bytes(memory, pd_bytes_skip(name, legacy));
}

bool pd_is_cut_by_rustc(struct pd_bytes name)
{
	return pd_bytes_contains(pd_bytes_head(name, pd_legacy_rust_size(name)), ".");
}
