/*
 * Parses an item. Its forms overlap, since `add` is both a name and a hexadecimal number, and `f:3`
 * both a probe and a line. So pd_queries_add tries them in a fixed order:
 *
 *   1. the exact name of a symbol
 *   2. a hexadecimal number: a function's name or GUID, or else an address
 *   3. FROM-TO
 *   4. NAME+OFFSET/SIZE [MODULE], as Linux prints it
 *   5. NAME:NUMBER: a probe of a function or, if there is no such function, a line of a file
 *   6. NAME+OFFSET or NAME, also as GDB and objdump print them
 *
 * The item's `miss` starts as PD_MISS_UNKNOWN_NAME, and the form that recognises the item changes
 * it. That is how one attempt tells whether the next is needed.
 */
#include "lookup/query.h"

#include <inttypes.h>

#include "lookup/oops.h"
#include "object/names/guid.h"

/* The arguments of pd_queries_add. */
struct request {
	struct pd_queries *queries;
	struct pd_query_reader *reader;
	struct pd_query_item *item;
	uint32_t number;
	bool stays_within; /* an offset counts only from the symbols that are large enough for it */
};

struct pd_error *pd_query_reader_init(struct pd_query_reader *ret, struct pd_binary *binary,
				      struct pd_probe_tables *tables,
				      const struct pd_lookup_options *options)
{
	*ret = (struct pd_query_reader){
		.binary = binary, .tables = tables, .options = *options, .names.binary = binary
	};
	const struct pd_elf *elf = pd_binary_elf(binary);
	if (options->load.is_given && pd_elf_is_module(elf))
		PD_TRY(pd_module_layout(elf, &ret->layout));
	return pd_load_bias_of(elf, &options->load, &ret->bias);
}

void pd_query_reader_deinit(struct pd_query_reader *reader)
{
	pd_function_names_deinit(&reader->names);
	pd_vec_free(&reader->layout);
	pd_copies_deinit(&reader->copies);
	pd_source_lines_deinit(&reader->lines);
}

static struct pd_error *add(const struct request *request, struct pd_query query)
{
	query.item = request->number;
	return pd_vec_push(request->queries, query) ? NULL : pd_no_memory();
}

static struct pd_error *miss(const struct request *request, enum pd_miss cause)
{
	request->item->miss = cause;
	return NULL;
}

static struct pd_error *refuse(const struct request *request, const char *why)
{
	request->item->why_bad = why;
	return miss(request, PD_MISS_BAD_QUERY);
}

static struct pd_error *add_address(const struct request *request, uint64_t address)
{
	const struct pd_query query = pd_query_of_address(address, request->item->is_return,
							  request->reader->options.fallback);
	request->item->miss = PD_MISS_BETWEEN_PROBES;
	request->item->address = pd_query_subject(&query);
	return add(request, query);
}

static struct pd_error *check_load_address(const struct pd_query_reader *reader, uint64_t address)
{
	const struct pd_elf *elf = pd_binary_elf(reader->binary);
	const struct pd_load_address *load = &reader->options.load;
	uint64_t offset;
	if (!pd_load_address_is_of_code(elf, load, address, &offset))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: 0x%" PRIx64
		" looks like the start of the code's mapping, not of the file's, which would give the wrong functions; give --load-address=0x%" PRIx64
		"@0x%" PRIx64 " or, if it is the file's, add @0",
		elf->path, load->address, load->address, offset);
}

/* Each section of a kernel module has its own distance from the load address. */
static struct pd_error *add_numbers_in_module(const struct request *request, struct pd_range range,
					      bool is_range)
{
	const struct pd_lookup_options *options = &request->reader->options;
	if (!options->load.is_given)
		return refuse(
			request,
			"a kernel module has no addresses until it is loaded; add --load-address with its address in /proc/modules, or give SYMBOL+OFFSET");
	request->item->miss = PD_MISS_OTHER_MAPPING;
	/* A return address may be the very end of a section. */
	const uint64_t back = options->return_addresses && !is_range;
	pd_vec_each(loaded, &request->reader->layout) {
		const uint64_t start = options->load.address + loaded->distance + back;
		const uint64_t last = start + loaded->section->size - 1;
		const uint64_t shift = loaded->section->address + back - start;
		if (last < start || range.last < start || range.first > last)
			continue;
		if (!is_range)
			return add_address(request, range.first + shift);
		request->item->miss = PD_MISS_EMPTY_RANGE;
		PD_TRY(add(request,
			   (struct pd_query){ .range = { PD_MAX(range.first, start) + shift,
							 PD_MIN(range.last, last) + shift } }));
	}
	return NULL;
}

/* Adds typed addresses. With --load-address they are a process's, and are moved to the file's. */
static struct pd_error *add_numbers(const struct request *request, struct pd_range range,
				    bool is_range)
{
	struct pd_query_reader *reader = request->reader;
	const struct pd_load_bias bias = reader->bias;
	if (pd_elf_is_module(reader->tables->probes.elf))
		return add_numbers_in_module(request, range, is_range);
	if (reader->tables->probes.elf->is_object)
		return refuse(
			request,
			"an object file has no addresses yet; give SYMBOL+OFFSET or SECTION+OFFSET");
	if (reader->options.load.is_given && !is_range)
		PD_TRY(check_load_address(reader, range.first));
	if (range.last < bias.from ||
	    __builtin_add_overflow(PD_MAX(range.first, bias.from) - bias.from, bias.to,
				   &range.first))
		return miss(request, PD_MISS_OTHER_MAPPING);
	if (__builtin_add_overflow(range.last - bias.from, bias.to, &range.last))
		range.last = UINT64_MAX;
	if (!is_range)
		return add_address(request, range.first);
	request->item->miss = PD_MISS_EMPTY_RANGE;
	return add(request, (struct pd_query){ .range = range });
}

/* At `offset` in each symbol of the function or, if that is NULL, at its entry. */
static struct pd_error *add_symbols(const struct request *request, const struct pd_symbols *symbols,
				    uint64_t guid, const uint64_t *offset)
{
	const struct pd_symbol *previous = NULL;
	/* A return address may be the very end of its function. */
	const uint64_t back = offset && *offset && request->reader->options.return_addresses;
	pd_symbols_each(symbol, symbols, guid) {
		const uint64_t start = symbol->address;
		const uint64_t last =
			PD_MIN(PD_MAX(pd_symbol_extent(symbol), 1) - 1, UINT64_MAX - start);
		if (previous && previous->address == start)
			continue;
		previous = symbol;
		if (!offset)
			PD_TRY(add(request, (struct pd_query){ .range = { start, start + last },
							       .kind = PD_QUERY_ENTRY }));
		else if (request->stays_within && *offset - back > last)
			continue;
		else if (*offset <= UINT64_MAX - start)
			PD_TRY(add_address(request, start + *offset));
	}
	return NULL;
}

/* Each copy of one probe, by address. A `discriminator` of 0 stands for all. */
static struct pd_error *add_probe(const struct request *request, uint64_t guid, uint64_t index,
				  uint64_t discriminator)
{
	struct pd_query_reader *reader = request->reader;
	PD_TRY(pd_probe_tables_load_all(reader->tables));
	PD_FREE_VEC struct pd_ranges addresses = { 0 };
	PD_TRY(pd_copies_find(&reader->copies, &reader->tables->probes,
			      (struct pd_probe_name){ guid, index, discriminator }, &addresses));
	PD_TRY(pd_ranges_merge(&addresses));
	pd_vec_each(range, &addresses)
		PD_TRY(add(request, (struct pd_query){ .range = *range,
						       .kind = PD_QUERY_PROBE,
						       .key = guid,
						       .index = (uint32_t)index }));
	return NULL;
}

static struct pd_error *has_symbol(const struct request *request, uint64_t guid, bool *ret)
{
	const struct pd_symbols *symbols;
	PD_TRY(pd_probe_tables_symbols_named(request->reader->tables, guid, &symbols));
	*ret = pd_symbol_named(symbols, guid);
	return NULL;
}

/*
 * Adds the function's symbols or, if it has none because it was always inlined, its entry probes.
 */
static struct pd_error *add_function(const struct request *request, uint64_t guid,
				     const uint64_t *offset)
{
	if (!offset)
		request->item->miss = PD_MISS_NO_PROBES;
	else if (request->item->miss == PD_MISS_UNKNOWN_NAME)
		request->item->miss = PD_MISS_NO_SYMBOL;
	const struct pd_symbols *symbols;
	PD_TRY(pd_probe_tables_symbols_named(request->reader->tables, guid, &symbols));
	if (pd_symbol_named(symbols, guid))
		return add_symbols(request, symbols, guid, offset);
	return offset ? NULL : add_probe(request, guid, PD_ENTRY_INDEX, 0);
}

/*
 * Adds the functions that match a name. Their fragments and clones count only if nothing else
 * matches. It leaves the item's miss at PD_MISS_UNKNOWN_NAME if no function has the name.
 */
static struct pd_error *add_name(const struct request *request, struct pd_bytes name,
				 const uint64_t *offset)
{
	struct pd_function_matches matches;
	PD_TRY(pd_function_names_find(&request->reader->names, name, &matches));
	bool has_whole = false;
	pd_vec_each(match, &matches)
		has_whole |= !match->is_part;
	pd_vec_each(match, &matches) {
		if (!match->is_part || !has_whole)
			PD_TRY(add_function(request, match->guid, offset));
	}
	return NULL;
}

static bool is_unknown(const struct request *request)
{
	return request->item->miss == PD_MISS_UNKNOWN_NAME;
}

static struct pd_error *add_sections(const struct request *request, struct pd_bytes name,
				     uint64_t offset)
{
	PD_FREE char *text = name.size ? strndup((const char *)name.data, name.size) : strdup("");
	if (!text)
		return pd_no_memory();
	pd_elf_each(section, request->reader->tables->probes.elf, text) {
		if ((section->flags & SHF_ALLOC) && offset <= section->size &&
		    pd_bytes_is(name, section->name))
			PD_TRY(add_address(request, section->address + offset));
	}
	return NULL;
}

/* NAME is a symbol, else a section, else any other spelling of a function. */
static struct pd_error *add_offset_from_name(const struct request *request, struct pd_bytes name,
					     uint64_t offset)
{
	const uint64_t guid = pd_guid(name);
	bool is_symbol;
	PD_TRY(has_symbol(request, guid, &is_symbol));
	if (is_symbol)
		return add_function(request, guid, &offset);
	PD_TRY(add_sections(request, name, offset));
	return is_unknown(request) ? add_name(request, name, &offset) : NULL;
}

/* NAME+OFFSET. Of several functions of that name, it means those that have such an offset. */
static struct pd_error *add_offset(const struct request *request, struct pd_bytes name,
				   uint64_t offset)
{
	struct request within = *request;
	within.stays_within = true;
	const size_t before = request->queries->count;
	PD_TRY(add_offset_from_name(&within, name, offset));
	if (request->queries->count > before)
		return NULL;
	request->item->miss = PD_MISS_UNKNOWN_NAME;
	return add_offset_from_name(request, name, offset);
}

/* Whether the last of the `size` bytes from a symbol is in no other function of its section. */
static struct pd_error *has_room(const struct request *request, const struct pd_symbol *symbol,
				 uint64_t size, bool *ret)
{
	const struct pd_symbols *symbols;
	const uint64_t last = symbol->address + size - 1;
	PD_TRY(pd_probe_tables_symbols_around(request->reader->tables, last, &symbols));
	const struct pd_symbol *other = pd_symbol_at(symbols, last);
	*ret = !other || other->address == symbol->address || other->section != symbol->section;
	return NULL;
}

/*
 * The size tells most of the kernel's static functions of one name apart, and shows a line that
 * another build printed. It includes the padding, so it can be larger than the symbol's.
 */
static struct pd_error *add_oops_address(const struct request *request,
					 const struct pd_oops_address *oops)
{
	struct pd_probe_tables *tables = request->reader->tables;
	if (!pd_oops_is_of(oops, tables->probes.elf))
		return miss(request, PD_MISS_OTHER_MODULE);
	if (pd_oops_is_of_other_build(oops, tables->probes.elf))
		return miss(request, PD_MISS_OTHER_BUILD);
	if (oops->offset > oops->size)
		return refuse(request, "the offset after + is past the size after /");
	const uint64_t guid = pd_guid(oops->function);
	const struct pd_symbols *symbols;
	PD_TRY(pd_probe_tables_symbols_named(tables, guid, &symbols));
	if (pd_symbol_named(symbols, guid))
		request->item->miss = PD_MISS_OTHER_BUILD;
	request->item->is_return &= !oops->is_instruction;
	pd_symbols_each(symbol, symbols, guid) {
		bool fits = symbol->size <= oops->size;
		if (fits)
			PD_TRY(has_room(request, symbol, oops->size, &fits));
		/* The end may fall in the padding after another function. */
		if (fits && oops->offset < oops->size)
			PD_TRY(has_room(request, symbol, oops->offset + 1, &fits));
		if (fits)
			PD_TRY(add_address(request, symbol->address + oops->offset));
	}
	return NULL;
}

static struct pd_error *add_line(const struct request *request, struct pd_bytes source,
				 uint64_t line, uint64_t column)
{
	struct pd_query_reader *reader = request->reader;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_binary_dwarf(reader->binary, &dwarf));
	if (!pd_dwarf_unit_count(dwarf))
		return miss(request, PD_MISS_NO_DWARF);
	PD_TRY(pd_source_lines_load(&reader->lines, dwarf));
	if (!pd_source_lines_has_file(&reader->lines, source))
		return miss(request, PD_MISS_UNKNOWN_SOURCE);
	PD_FREE_VEC struct pd_ranges ranges = { 0 };
	PD_TRY(pd_source_lines_find(&reader->lines, source, line, column, &ranges));
	for (size_t i = 0; i < ranges.count; i++) {
		struct pd_range range = ranges.items[i];
		while (i + 1 < ranges.count && ranges.items[i + 1].first == range.last + 1)
			range.last = ranges.items[++i].last;
		PD_TRY(add(request,
			   (struct pd_query){ .range = range,
					      .fallback = (uint8_t)reader->options.fallback }));
	}
	if (!ranges.count)
		return miss(request, PD_MISS_NO_CODE);
	return miss(request, reader->options.fallback == PD_FALLBACK_NEAREST
				     ? PD_MISS_NO_PROBES
				     : PD_MISS_LINE_WITHOUT_PROBE);
}

/* NAME:NUMBER, and perhaps a second number: .DISCRIMINATOR for a probe, or :COLUMN for a line. */
struct numbered {
	struct pd_bytes name;
	uint64_t number, discriminator, column;
};

static bool parse_numbered(struct pd_bytes text, struct numbered *ret)
{
	struct pd_bytes number, discriminator, name;
	uint64_t line;
	*ret = (struct numbered){ 0 };
	if (!pd_bytes_cut_last(text, ':', &ret->name, &number) || !ret->name.size ||
	    (pd_bytes_cut(number, ".", &number, &discriminator) &&
	     !pd_parse_decimal(discriminator, &ret->discriminator)) ||
	    !pd_parse_decimal(pd_bytes_trim(number), &ret->number))
		return false;
	if (pd_bytes_cut_last(ret->name, ':', &name, &number) && pd_parse_decimal(number, &line))
		*ret = (struct numbered){ name, line, 0, ret->number };
	return true;
}

static struct pd_error *add_numbered(const struct request *request, const struct numbered *place)
{
	const struct pd_guid_readings readings = pd_parse_guid(place->name);
	struct pd_function_match by_guid[] = { { .guid = readings.items[0] },
					       { .guid = readings.items[1] } };
	struct pd_function_matches matches = { by_guid, readings.count };
	if (!matches.count && !place->column)
		PD_TRY(pd_function_names_find(&request->reader->names, place->name, &matches));
	if (!matches.count)
		return add_line(request, place->name, place->number, place->column);
	pd_vec_each(match, &matches)
		PD_TRY(add_probe(request, match->guid, place->number, place->discriminator));
	return miss(request, PD_MISS_NO_INDEX);
}

/*
 * GDB writes "0x1139 <main+28>" and "main + 28 in section .text", in decimal; objdump writes
 * "1139 <main+0x1c>". Gives what is inside.
 */
static bool unwrap(struct pd_bytes text, struct pd_bytes *ret)
{
	struct pd_bytes before, after;
	uint64_t address;
	if (pd_bytes_cut(text, " in section ", ret, &after))
		return true;
	if (!pd_bytes_cut(text, "<", &before, ret) || !pd_bytes_cut_last(*ret, '>', ret, &after) ||
	    (after.size && !pd_bytes_is(after, ":")))
		return false;
	return !before.size || (before.data[before.size - 1] == ' ' &&
				pd_parse_hex(pd_bytes_trim(before), &address));
}

static struct pd_error *add_symbolic(const struct request *request, struct pd_bytes text)
{
	struct pd_bytes inside, name, digits;
	const bool is_wrapped = unwrap(text, &inside);
	text = is_wrapped ? inside : text;
	const bool has_plus = pd_bytes_cut_last(text, '+', &name, &digits);
	uint64_t offset;
	if (has_plus &&
	    (is_wrapped ? pd_parse_number : pd_parse_hex)(pd_bytes_trim(digits), &offset))
		return add_offset(request, pd_bytes_trim(name), offset);
	if (!is_wrapped && text.data[0] >= '0' && text.data[0] <= '9')
		return refuse(
			request,
			"it is not a hexadecimal address of 64 bits or a range FROM-TO of them");
	PD_TRY(add_name(request, text, NULL));
	if (has_plus && is_unknown(request) && !pd_bytes_cut(text, "operator", &name, &digits))
		return refuse(request, "the offset after + must be hexadecimal");
	return NULL;
}

/*
 * A hexadecimal word of letters alone may be a name, such as "add". Any other that is no address of
 * code may be a GUID. With a top byte of 0 or 0xff a number looks like an address, in user space or
 * the kernel, and is no GUID.
 */
static struct pd_error *add_number_as_name(const struct request *request, struct pd_bytes text,
					   uint64_t number)
{
	const struct pd_query_reader *reader = request->reader;
	bool has_digit = false;
	for (size_t i = 0; i < text.size; i++)
		has_digit |= text.data[i] <= '9';
	const uint64_t high_byte = number >> 56;
	if (!has_digit)
		return high_byte == 0xff ? NULL : add_name(request, text, NULL);
	if (high_byte == 0 || high_byte == 0xff)
		return NULL;
	if (!reader->tables->probes.elf->is_object &&
	    pd_elf_is_code(pd_elf_section_at(reader->tables->probes.elf,
					     number - reader->bias.from + reader->bias.to)))
		return NULL;
	bool is_guid;
	PD_TRY(pd_binary_names_function(reader->binary, number, &is_guid));
	return is_guid ? add_function(request, number, NULL) : NULL;
}

struct pd_error *pd_queries_add(struct pd_queries *queries, struct pd_query_reader *reader,
				struct pd_query_item *item, uint32_t number)
{
	const struct request request = { queries, reader, item, number, false };
	const struct pd_bytes text = item->text;
	*item = (struct pd_query_item){ .text = text,
					.miss = PD_MISS_UNKNOWN_NAME,
					.is_return = reader->options.return_addresses };
	if (!text.size)
		return NULL;
	struct pd_bytes left, right;
	uint64_t first, second;
	bool is_symbol = false;
	if (text.data[0] < '0' || text.data[0] > '9')
		PD_TRY(has_symbol(&request, pd_guid(text), &is_symbol));
	if (is_symbol)
		return add_function(&request, pd_guid(text), NULL);
	if (pd_parse_hex(text, &first)) {
		PD_TRY(add_number_as_name(&request, text, first));
		return is_unknown(&request)
			       ? add_numbers(&request, (struct pd_range){ first, first }, false)
			       : NULL;
	}
	if (pd_bytes_cut(text, "-", &left, &right) && pd_parse_hex(pd_bytes_trim(left), &first) &&
	    pd_parse_hex(pd_bytes_trim(right), &second))
		return first < second
			       ? add_numbers(&request, (struct pd_range){ first, second - 1 }, true)
			       : refuse(&request,
					"a range must end above its start, since the end is excluded");
	struct pd_oops_address oops;
	if (pd_oops_parse(text, &oops))
		return add_oops_address(&request, &oops);
	struct numbered place;
	return parse_numbered(text, &place) ? add_numbered(&request, &place)
					    : add_symbolic(&request, text);
}

struct pd_error *pd_query_explain(struct pd_query_reader *reader, struct pd_query_item *item)
{
	if (item->miss != PD_MISS_BETWEEN_PROBES)
		return NULL;
	if (!pd_elf_is_code(pd_elf_section_at(reader->tables->probes.elf, item->address))) {
		item->miss = reader->options.load.is_given ? PD_MISS_OTHER_MAPPING
							   : PD_MISS_OUTSIDE_CODE;
		return NULL;
	}
	const struct pd_symbols *symbols;
	PD_TRY(pd_probe_tables_symbols_around(reader->tables, item->address, &symbols));
	const bool is_nearest = reader->options.fallback == PD_FALLBACK_NEAREST;
	if (item->is_return && !is_nearest)
		item->miss = PD_MISS_NO_CALL;
	else if (!pd_symbol_at(symbols, item->address))
		item->miss = PD_MISS_NO_FUNCTION;
	else if (is_nearest)
		item->miss = PD_MISS_NO_PROBES;
	return NULL;
}
