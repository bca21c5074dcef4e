#include "samples/summed.h"

#include "elf/segments.h"

enum line_kind {
	RUN,
	BRANCH,
	EMPTY_CONTEXT,
	CALL /* extends the context */
};

struct pd_summed_line {
	uint64_t from, to, count;
	enum line_kind kind;
};

static struct pd_error *add(struct pd_summed *summed, struct pd_summed_line line)
{
	return pd_vec_push(&summed->lines, line) ? NULL : pd_no_memory();
}

static struct pd_error *take_context(struct pd_summed *summed, struct pd_bytes calls)
{
	PD_TRY(add(summed, (struct pd_summed_line){ .kind = EMPTY_CONTEXT }));
	for (struct pd_bytes word; (word = pd_bytes_word(&calls)).size;) {
		struct pd_summed_line call = { .kind = CALL };
		if (pd_bytes_starts(word, "0x") && pd_parse_hex(word, &call.from))
			PD_TRY(add(summed, call));
		else if (!pd_bytes_is(word, "@"))
			summed->has_named_contexts = true;
	}
	return NULL;
}

struct pd_error *pd_summed_take(struct pd_summed *summed, struct pd_bytes line, bool *is_taken)
{
	*is_taken = pd_bytes_starts(line, "[") && line.data[line.size - 1] == ']';
	if (*is_taken)
		return take_context(summed, pd_bytes_skip(pd_bytes_head(line, line.size - 1), 1));
	struct pd_bytes from, to, count;
	if (!pd_bytes_cut(line, "-", &from, &to) || !pd_bytes_cut(to, ":", &to, &count))
		return NULL;
	struct pd_summed_line parsed = { .kind = pd_bytes_starts(to, ">") ? BRANCH : RUN };
	*is_taken = pd_parse_hex(from, &parsed.from) &&
		    pd_parse_hex(pd_bytes_skip(to, parsed.kind == BRANCH), &parsed.to) &&
		    pd_parse_decimal(count, &parsed.count);
	return *is_taken ? add(summed, parsed) : NULL;
}

static uint32_t instruction_at(struct pd_instructions *code, uint64_t address)
{
	const uint32_t offset = pd_offset_of_address(code, address);
	return pd_mark_at(code, offset) & PD_MARK_START ? offset : PD_EXTERNAL;
}

/* llvm-profgen's flags choose among three bases, and the file does not say which. */
static uint64_t find_base(const struct pd_summed *summed, struct pd_instructions *code)
{
	const uint64_t bases[] = { pd_elf_code_base(code->elf), 0, pd_elf_image_base(code->elf) };
	size_t best = 0, fitting[PD_COUNT(bases)] = { 0 };
	for (size_t i = 0; i < PD_COUNT(bases); i++) {
		pd_vec_each(line, &summed->lines) {
			if (line->kind == RUN || line->kind == BRANCH)
				fitting[i] += instruction_at(code, bases[i] + line->from) &&
					      instruction_at(code, bases[i] + line->to);
		}
		best = fitting[i] > fitting[best] ? i : best;
	}
	return bases[best];
}

void pd_summed_count(const struct pd_summed *summed, struct pd_samples *samples, bool with_contexts)
{
	struct pd_sample_account *account = &samples->account;
	const uint64_t base = find_base(summed, &samples->code);
	uint32_t context = 0;
	pd_vec_each(line, &summed->lines) {
		const uint32_t from = instruction_at(&samples->code, base + line->from);
		const uint32_t to = instruction_at(&samples->code, base + line->to);
		account->is_summed = true;
		if (line->kind == EMPTY_CONTEXT) {
			context = 0;
			account->with_stacks += !summed->has_named_contexts;
		} else if (line->kind == CALL) {
			if (with_contexts)
				context = pd_samples_context(samples, context, from);
		} else if (to && (from || line->kind == BRANCH) &&
			   pd_samples_count(samples,
					    line->kind == RUN ? &samples->runs : &samples->branches,
					    context, from, to, line->count)) {
			account->used++;
		} else {
			pd_saturating_add(&account->branches, line->count);
			pd_saturating_add(&account->misfits, line->count);
		}
	}
}

void pd_summed_deinit(struct pd_summed *summed)
{
	pd_vec_free(&summed->lines);
}
