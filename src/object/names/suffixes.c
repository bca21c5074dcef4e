#include "object/names/suffixes.h"

#define UNIQUE ".__uniq."

static bool is_one_of(struct pd_bytes word, const char *const *words)
{
	while (*words && !pd_bytes_is(word, *words))
		words++;
	return *words;
}

static struct pd_bytes strip(struct pd_bytes name, bool *is_coroutine_part)
{
	static const char *const numbered[] = { "llvm", "part", "specialized", "memprof", NULL };
	static const char *const coroutine[] = { "resume", "destroy", "cleanup", NULL };
	for (struct pd_bytes stem, word; pd_bytes_cut_last(name, '.', &stem, &word) && stem.size;
	     name = stem) {
		uint64_t number;
		if (is_one_of(word, coroutine))
			*is_coroutine_part = true;
		else if (!pd_parse_decimal(word, &number) ||
			 !pd_bytes_cut_last(stem, '.', &stem, &word) || !stem.size ||
			 !is_one_of(word, numbered))
			break;
	}
	return name;
}

struct pd_bytes pd_profiled_name(struct pd_bytes name)
{
	bool is_coroutine_part = false;
	return strip(name, &is_coroutine_part);
}

struct pd_bytes pd_unpromoted_name(struct pd_bytes name)
{
	struct pd_bytes suffix;
	pd_bytes_cut(name, ".llvm.", &name, &suffix);
	return name;
}

bool pd_is_coroutine_part(struct pd_bytes name)
{
	bool is_coroutine_part = false;
	strip(name, &is_coroutine_part);
	return is_coroutine_part;
}

struct pd_bytes pd_unique_stem(struct pd_bytes name)
{
	struct pd_bytes number;
	pd_bytes_cut(name, UNIQUE, &name, &number);
	return name;
}

struct pd_bytes pd_unique_suffix(struct pd_bytes name)
{
	struct pd_bytes stem, number, later;
	if (!pd_bytes_cut(name, UNIQUE, &stem, &number))
		return (struct pd_bytes){ 0 };
	pd_bytes_cut(number, ".", &number, &later);
	return (struct pd_bytes){ name.data + stem.size, strlen(UNIQUE) + number.size };
}
