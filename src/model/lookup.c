#include "model/lookup.h"

#include "codec/guid.h"
#include "elf/segments.h"

/* The bytes of code whose probes are held at once. */
#define BATCH_BYTES ((uint64_t)2 << 20)

#define NO_MEMORY "there is not enough memory for it"

struct request {
	struct pd_questions *questions;
	const struct pd_asking *asking;
	uint32_t item;
};

static const char *ask_range(const struct request *request, uint64_t first, uint64_t last,
			     bool only_last)
{
	const struct pd_question question = { { first, last }, request->item, only_last, false };
	return pd_vec_push(request->questions, question) ? NULL : NO_MEMORY;
}

static const char *ask_address(const struct request *request, uint64_t address)
{
	const struct pd_symbol *function =
		request->asking->nearest ? pd_symbol_at(request->asking->probes->symbols, address)
					 : NULL;
	return ask_range(request, function ? function->address : address, address, function);
}

/* Typed numbers are the process's; the file's addresses start at its first segment. */
static const char *ask_numbers(const struct request *request, uint64_t first, uint64_t last,
			       bool is_range)
{
	const struct pd_asking *asking = request->asking;
	if (asking->probes->elf->is_object)
		return "an object file has no addresses yet; give SYMBOL+OFFSET or SECTION+OFFSET";
	if (asking->is_loaded) {
		const uint64_t base = pd_elf_image_base(asking->probes->elf);
		if (last < asking->load_address ||
		    __builtin_add_overflow(PD_MAX(first, asking->load_address) -
						   asking->load_address,
					   base, &first))
			return NULL;
		if (__builtin_add_overflow(last - asking->load_address, base, &last))
			last = UINT64_MAX;
	}
	return is_range ? ask_range(request, first, last, false) : ask_address(request, first);
}

static bool has_symbol(const struct request *request, struct pd_bytes name)
{
	return pd_symbol_named(request->asking->probes->symbols, pd_guid(name));
}

static const char *ask_symbols(const struct request *request, struct pd_bytes name, uint64_t offset)
{
	const struct pd_symbol *previous = NULL;
	pd_symbols_each(symbol, request->asking->probes->symbols, pd_guid(name)) {
		const bool is_alias = previous && previous->address == symbol->address;
		if (!is_alias && offset <= UINT64_MAX - symbol->address &&
		    ask_address(request, symbol->address + offset))
			return NO_MEMORY;
		previous = symbol;
	}
	return NULL;
}

static const char *ask_sections(const struct request *request, struct pd_bytes name,
				uint64_t offset)
{
	pd_vec_each(section, &request->asking->probes->elf->sections) {
		if ((section->flags & SHF_ALLOC) && offset <= section->size &&
		    pd_bytes_is(name, section->name) &&
		    ask_address(request, section->address + offset))
			return NO_MEMORY;
	}
	return NULL;
}

const char *pd_questions_add(struct pd_questions *questions, const struct pd_asking *asking,
			     struct pd_bytes text, uint32_t item)
{
	const struct request request = { questions, asking, item };
	const bool starts_with_digit = text.size && text.data[0] >= '0' && text.data[0] <= '9';
	struct pd_bytes left, right;
	uint64_t first, second;
	if (!starts_with_digit && has_symbol(&request, text))
		return ask_symbols(&request, text, 0);
	if (pd_parse_hex(text, &first))
		return ask_numbers(&request, first, first, false);
	if (pd_bytes_cut(text, "-", &left, &right) && pd_parse_hex(pd_bytes_trim(left), &first) &&
	    pd_parse_hex(pd_bytes_trim(right), &second))
		return first < second
			       ? ask_numbers(&request, first, second - 1, true)
			       : "a range must end above its start, since the end is excluded";
	if (starts_with_digit)
		return "it is not a hexadecimal address of 64 bits or a range FROM-TO of them";
	if (!pd_bytes_cut_last(text, '+', &left, &right))
		return NULL;
	if (!pd_parse_hex(pd_bytes_trim(right), &second))
		return "the offset after + must be hexadecimal";
	left = pd_bytes_trim(left);
	return has_symbol(&request, left) ? ask_symbols(&request, left, second)
					  : ask_sections(&request, left, second);
}

size_t pd_batch_size(const struct pd_question *questions, size_t count)
{
	uint64_t room = BATCH_BYTES;
	for (size_t i = 0; i < count; i++) {
		const uint64_t width = questions[i].range.last - questions[i].range.first;
		if (width >= room)
			return i || !questions[i].only_last ? i : 1;
		room -= width + 1;
	}
	return count;
}

struct pd_error *pd_batch_select(struct pd_probe_set *set, const struct pd_probes *probes,
				 const struct pd_question *questions, size_t count,
				 const struct pd_filter *filter, uint32_t jobs)
{
	PD_FREE_VEC struct pd_ranges ranges = { 0 };
	if (!pd_vec_reserve(&ranges, count))
		return pd_no_memory();
	for (; ranges.count < count; ranges.count++)
		ranges.items[ranges.count] = questions[ranges.count].range;
	PD_TRY(pd_ranges_merge(&ranges));
	return pd_probe_set_select(
		set, probes, (struct pd_selection){ ranges.items, ranges.count, filter, jobs });
}

struct pd_slice pd_answer_of(const struct pd_probe_set *set, const struct pd_question *question)
{
	struct pd_slice rows = { pd_vec_count_below(&set->probes, question->range.first), 0 };
	if (question->range.first == question->range.last) {
		for (rows.end = rows.first;
		     rows.end < set->probes.count &&
		     set->probes.items[rows.end].address == question->range.last;)
			rows.end++;
		return rows;
	}
	rows.end = pd_vec_count_up_to(&set->probes, question->range.last);
	if (question->only_last && rows.first < rows.end)
		rows.first =
			pd_vec_count_below(&set->probes, set->probes.items[rows.end - 1].address);
	return rows;
}
