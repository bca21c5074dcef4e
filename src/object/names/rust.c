#include "object/names/rust.h"

#include "object/names/rust_v0.h"

#define LEGACY_HASH_DIGITS 16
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

bool pd_is_rust_name(struct pd_bytes name)
{
	struct pd_v0_reader reader;
	struct pd_v0_part first;
	pd_v0_reader_init(&reader, name);
	return (pd_v0_next_part(&reader, &first) && first.is_hash) || pd_legacy_rust_size(name);
}

/*
 * A hash has no leading zeros, so a new one may be shorter, which moves the offsets after it. The
 * stem therefore counts them as if the hashes were absent. What cannot be read is copied as it is,
 * so that such a name at worst matches no other.
 */
static void put_v0_stem(struct pd_bytes name, struct pd_sink *memory)
{
	struct pd_v0_reader reader;
	pd_v0_reader_init(&reader, name);
	struct pd_v0_part hashes[MOST_CRATES], part;
	size_t count = 0, copied = 0;
	while (count < MOST_CRATES && pd_v0_next_part(&reader, &part)) {
		pd_put_data(memory, reader.text.data + copied, part.start - copied);
		copied = part.start + part.size;
		if (part.is_hash) {
			hashes[count++] = part;
		} else {
			uint64_t without_hashes = part.value;
			for (size_t i = 0; i < count && hashes[i].start < part.value; i++)
				without_hashes -= hashes[i].size;
			pd_put_decimal(memory, without_hashes);
		}
		pd_put_char(memory, '#');
	}
	pd_put_bytes(memory, pd_bytes_skip(reader.text, copied));
}

void pd_put_rust_stem(struct pd_bytes name, struct pd_sink *memory)
{
	const size_t legacy = pd_legacy_rust_size(name);
	if (!legacy) {
		put_v0_stem(name, memory);
		return;
	}
	pd_put_data(memory, name.data, legacy - 1 - LEGACY_HASH_DIGITS);
	pd_put_bytes(memory, pd_bytes_skip(name, legacy));
}

bool pd_is_cut_by_rustc(struct pd_bytes name)
{
	return pd_bytes_contains(pd_bytes_head(name, pd_legacy_rust_size(name)), ".");
}
