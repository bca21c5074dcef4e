#include "binary/query.h"

#include "codec/guid.h"
#include "elf/segments.h"

#define NO_MEMORY "there is not enough memory for it"

struct request {
	struct pd_queries *queries;
	const struct pd_lookup_options *options;
	uint32_t item;
};

static const char *add_range(const struct request *request, uint64_t first, uint64_t last,
			     bool only_last)
{
	const struct pd_query query = { { first, last }, request->item, only_last, false };
	return pd_vec_push(request->queries, query) ? NULL : NO_MEMORY;
}

static const char *add_address(const struct request *request, uint64_t address)
{
	const struct pd_symbol *function =
		request->options->nearest ? pd_symbol_at(request->options->probes->symbols, address)
					  : NULL;
	return add_range(request, function ? function->address : address, address, function);
}

/* Typed numbers are the process's; the file's addresses start at its first segment. */
static const char *add_numbers(const struct request *request, uint64_t first, uint64_t last,
			       bool is_range)
{
	const struct pd_lookup_options *options = request->options;
	if (options->probes->elf->is_object)
		return "an object file has no addresses yet; give SYMBOL+OFFSET or SECTION+OFFSET";
	if (options->is_loaded) {
		const uint64_t base = pd_elf_image_base(options->probes->elf);
		if (last < options->load_address ||
		    __builtin_add_overflow(PD_MAX(first, options->load_address) -
						   options->load_address,
					   base, &first))
			return NULL;
		if (__builtin_add_overflow(last - options->load_address, base, &last))
			last = UINT64_MAX;
	}
	return is_range ? add_range(request, first, last, false) : add_address(request, first);
}

static bool has_symbol(const struct request *request, struct pd_bytes name)
{
	return pd_symbol_named(request->options->probes->symbols, pd_guid(name));
}

static const char *add_symbols(const struct request *request, struct pd_bytes name, uint64_t offset)
{
	const struct pd_symbol *previous = NULL;
	pd_symbols_each(symbol, request->options->probes->symbols, pd_guid(name)) {
		const bool is_alias = previous && previous->address == symbol->address;
		if (!is_alias && offset <= UINT64_MAX - symbol->address &&
		    add_address(request, symbol->address + offset))
			return NO_MEMORY;
		previous = symbol;
	}
	return NULL;
}

static const char *add_sections(const struct request *request, struct pd_bytes name,
				uint64_t offset)
{
	pd_vec_each(section, &request->options->probes->elf->sections) {
		if ((section->flags & SHF_ALLOC) && offset <= section->size &&
		    pd_bytes_is(name, section->name) &&
		    add_address(request, section->address + offset))
			return NO_MEMORY;
	}
	return NULL;
}

const char *pd_queries_add(struct pd_queries *queries, const struct pd_lookup_options *options,
			   struct pd_bytes text, uint32_t item)
{
	const struct request request = { queries, options, item };
	const bool starts_with_digit = text.size && text.data[0] >= '0' && text.data[0] <= '9';
	struct pd_bytes left, right;
	uint64_t first, second;
	if (!starts_with_digit && has_symbol(&request, text))
		return add_symbols(&request, text, 0);
	if (pd_parse_hex(text, &first))
		return add_numbers(&request, first, first, false);
	if (pd_bytes_cut(text, "-", &left, &right) && pd_parse_hex(pd_bytes_trim(left), &first) &&
	    pd_parse_hex(pd_bytes_trim(right), &second))
		return first < second
			       ? add_numbers(&request, first, second - 1, true)
			       : "a range must end above its start, since the end is excluded";
	if (starts_with_digit)
		return "it is not a hexadecimal address of 64 bits or a range FROM-TO of them";
	if (!pd_bytes_cut_last(text, '+', &left, &right))
		return NULL;
	if (!pd_parse_hex(pd_bytes_trim(right), &second))
		return "the offset after + must be hexadecimal";
	left = pd_bytes_trim(left);
	return has_symbol(&request, left) ? add_symbols(&request, left, second)
					  : add_sections(&request, left, second);
}
