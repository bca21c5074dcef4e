#include "pgo/samples/other_binaries.h"

#include "pgo/samples/branch_callee.h"

/* A constructor or a destructor has two symbols, and its profile is under that of its probes. */
static struct pd_error *choose_alias(struct pd_located *located)
{
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(located->binary, &symbols));
	const uint64_t start = located->function->address;
	size_t position = pd_vec_count_below(&symbols->by_address, start);
	if (pd_vec_count_up_to(&symbols->by_address, start) - position < 2)
		return NULL;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_descriptors(located->binary, &names));
	for (const struct pd_symbol *alias; (alias = pd_next_alias(symbols, start, &position));) {
		if (alias->size && pd_descriptor_of(names, alias->guid))
			located->function = alias;
	}
	return NULL;
}

struct pd_error *pd_locate_other_function(const struct pd_samples *samples,
					  struct pd_file_place place, struct pd_located *ret)
{
	struct pd_binaries *binaries = samples->binaries;
	*ret = (struct pd_located){ .number = PD_NONE };
	if (place.file == PD_NONE)
		return NULL;
	PD_TRY(pd_binaries_find(binaries, place.file));
	const uint32_t number = binaries->files.items[place.file].binary;
	if (number == PD_NONE || number == samples->number)
		return NULL;
	const bool has_probes = binaries->list.items[number].has_probes;
	if (!has_probes && binaries->list.items[number].is_stripped)
		return NULL;
	PD_TRY(pd_binaries_locate(binaries, place, ret));
	if (ret->function && !pd_can_be_callee(ret->function))
		ret->function = NULL;
	return ret->function && has_probes ? choose_alias(ret) : NULL;
}
