#include "object/names/suffixes.h"

#include "object/names/rust.h"

#define UNIQUE ".__uniq."
#define PROMOTED ".llvm."

enum suffix_kind {
	UNKNOWN,
	FRAGMENT,
	COROUTINE_PART,
	RENAMED, /* a clone, or the function itself with a suffix of LTO or CFI */
};

static const struct {
	const char *word;
	enum suffix_kind alone, with_number; /* what ".word" and ".word.N" mean */
} suffixes[] = {
	{ "llvm", UNKNOWN, RENAMED },		{ "cfi", RENAMED, UNKNOWN },
	{ "part", UNKNOWN, RENAMED },		{ "specialized", UNKNOWN, RENAMED },
	{ "memprof", UNKNOWN, RENAMED },	{ "resume", COROUTINE_PART, UNKNOWN },
	{ "destroy", COROUTINE_PART, UNKNOWN }, { "cleanup", COROUTINE_PART, UNKNOWN },
	{ "cold", FRAGMENT, FRAGMENT },		{ "warm", FRAGMENT, FRAGMENT },
	{ "eh", FRAGMENT, FRAGMENT },		{ "__part", FRAGMENT, FRAGMENT },
};

/* Classifies the last suffix of a name. If it is a known one, `stem` gets what comes before it. */
static enum suffix_kind last_suffix(struct pd_bytes name, struct pd_bytes *stem)
{
	struct pd_bytes word;
	uint64_t number;
	if (!pd_bytes_cut_last(name, '.', stem, &word))
		return UNKNOWN;
	const bool has_number = pd_parse_decimal(word, &number);
	if ((has_number && !pd_bytes_cut_last(*stem, '.', stem, &word)) || !stem->size)
		return UNKNOWN;
	for (size_t i = 0; i < PD_COUNT(suffixes); i++) {
		if (pd_bytes_is(word, suffixes[i].word))
			return has_number ? suffixes[i].with_number : suffixes[i].alone;
	}
	return UNKNOWN;
}

/* Every mark starts with a dot. Most names have none, and one byte is much quicker to search for.
 */
static struct pd_bytes up_to(struct pd_bytes name, const char *mark)
{
	struct pd_bytes rest;
	if (name.size && memchr(name.data, '.', name.size))
		pd_bytes_cut(name, mark, &name, &rest);
	return name;
}

struct pd_bytes pd_fragment_parent(struct pd_bytes name)
{
	return last_suffix(name, &name) == FRAGMENT ? name : (struct pd_bytes){ 0 };
}

struct pd_bytes pd_profiled_name(struct pd_bytes name)
{
	for (struct pd_bytes stem;; name = stem) {
		const enum suffix_kind kind = last_suffix(name, &stem);
		if (kind != RENAMED && kind != COROUTINE_PART)
			return name;
	}
}

struct pd_bytes pd_source_name(struct pd_bytes name)
{
	struct pd_bytes parent;
	return pd_profiled_name(last_suffix(name, &parent) == FRAGMENT ? parent : name);
}

struct pd_bytes pd_unpromoted_name(struct pd_bytes name)
{
	return up_to(name, PROMOTED);
}

void pd_put_stable_name(struct pd_bytes name, struct pd_sink *memory)
{
	while (name.size) {
		const size_t mark = pd_bytes_starts(name, UNIQUE)     ? strlen(UNIQUE)
				    : pd_bytes_starts(name, PROMOTED) ? strlen(PROMOTED)
								      : 0;
		const size_t start = PD_MAX(mark, 1);
		const size_t size = start + pd_without_suffixes(pd_bytes_skip(name, start)).size;
		if (!mark)
			pd_put_data(memory, name.data, size);
		name = pd_bytes_skip(name, size);
	}
}

struct pd_bytes pd_without_suffixes(struct pd_bytes name)
{
	/* A legacy Rust name has dots of its own. */
	const size_t rust_size = pd_legacy_rust_size(name);
	return rust_size ? pd_bytes_head(name, rust_size) : up_to(name, ".");
}

bool pd_drop_suffix(struct pd_bytes *name)
{
	struct pd_bytes suffix;
	return pd_has_suffix(*name) && pd_bytes_cut_last(*name, '.', name, &suffix);
}

bool pd_is_coroutine_part(struct pd_bytes name)
{
	enum suffix_kind kind = RENAMED;
	while (kind == RENAMED)
		kind = last_suffix(name, &name);
	return kind == COROUTINE_PART;
}

struct pd_bytes pd_unique_stem(struct pd_bytes name)
{
	return up_to(name, UNIQUE);
}

struct pd_bytes pd_unique_suffix(struct pd_bytes name)
{
	const struct pd_bytes suffixed = pd_bytes_skip(name, pd_unique_stem(name).size);
	const struct pd_bytes number = pd_without_suffixes(pd_bytes_skip(suffixed, strlen(UNIQUE)));
	return pd_bytes_head(suffixed, strlen(UNIQUE) + number.size);
}
