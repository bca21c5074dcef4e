/*
 * Works out where BOLT moved one function's blocks and calls, as rules for its probes.
 * probedump-placement(7) states the rules.
 *
 * BOLT's note has an entry for each block and for most branches and calls of the output, with the
 * offset in the input function that it came from. The input's instructions are walked in order,
 * beside those entries. Usually an input block is one output block, and a call has one entry. But
 * BOLT may copy a block, or promote an indirect call, which splits a block into several parts:
 *
 *     input          output
 *     call *%rax     cmp $f, %rax; jne 1f      the head, where the block's probes go
 *                    call f; jmp 2f            the call's probe goes here
 *                    1: call *%rax             and here
 *                    2: ...                    where the paths meet again
 *
 * The note says neither which part is the head nor where the promoted calls are, so both are found
 * by decoding the output.
 */
#include "edit/bolt.h"

#include "base/bounds.h"
#include "base/numbering.h"

_Static_assert(PD_MAX_BOLT_BLOCK_PARTS <= 64, "a set of parts is a uint64_t");

#define LOCK_PREFIX 0xf0

/* A set of addresses in the output. */
struct targets {
	uint64_t items[PD_MAX_BOLT_BLOCK_PARTS];
	uint16_t count;
};

/* The parts of one input block: the output blocks that have its offset. */
struct group {
	const struct pd_bolt_entry *parts[PD_MAX_BOLT_BLOCK_PARTS];
	size_t count;
	uint64_t in;	      /* the offset of the input block */
	struct targets heads; /* where control enters: one, or one for each copy */
};

struct translation {
	const struct pd_rewritten_function *function;
	struct pd_transfer *transfer;
	struct pd_u64map claimed; /* the output's calls whose origin is known */
	struct group group;	  /* of the input block that is being walked */
};

static void translation_deinit(struct translation *translation)
{
	pd_u64map_deinit(&translation->claimed);
}

static void add_target(struct targets *targets, uint64_t address)
{
	for (size_t i = 0; i < targets->count; i++) {
		if (targets->items[i] == address)
			return;
	}
	if (targets->count < PD_MAX_BOLT_BLOCK_PARTS)
		targets->items[targets->count++] = address;
}

static struct pd_instruction output_at(const struct pd_rewritten_function *function,
				       uint64_t address)
{
	return pd_instruction_at(function->input.arch, function->output, address);
}

bool pd_rewritten_function_fits(const struct pd_rewritten_function *function)
{
	const struct pd_code input = function->input;
	uint64_t offset = 0;
	for (size_t i = 0; i < function->count; i++) {
		const uint64_t in = function->entries[i].in;
		while (offset < in && offset < input.bytes.size)
			offset += pd_code_decode(input, input.address + offset).size;
		/* To BOLT, x86's lock prefix is an instruction of its own. */
		const bool follows_lock = pd_arch_is_x86(input.arch) && in - 1 < input.bytes.size &&
					  input.bytes.data[in - 1] == LOCK_PREFIX;
		if (offset != in && !follows_lock)
			return false;
	}
	return true;
}

/* The index of the part that holds `address`, or the number of parts if none does. */
static size_t part_holding(const struct group *group, uint64_t address)
{
	size_t i = 0;
	while (i < group->count &&
	       (address < group->parts[i]->out || address >= group->parts[i]->end))
		i++;
	return i;
}

/* Whether the instruction is a jump to one of the group's parts. */
static bool stays_in(const struct group *group, struct pd_instruction instruction)
{
	return pd_is_direct_jump(instruction.kind) &&
	       part_holding(group, instruction.target) < group->count;
}

/* The part that starts at `address`, as a set of bits, which is empty if none does. */
static uint64_t part_starting_at(const struct group *group, uint64_t address)
{
	const size_t part = part_holding(group, address);
	return part < group->count && group->parts[part]->out == address ? (uint64_t)1 << part : 0;
}

/* The other parts, as a set of bits, that this one jumps to or falls into. */
static uint64_t successors(const struct pd_rewritten_function *function, const struct group *group,
			   size_t part)
{
	const uint64_t others = ~((uint64_t)1 << part);
	uint64_t found = 0, address = group->parts[part]->out;
	while (address < group->parts[part]->end) {
		const struct pd_instruction instruction = output_at(function, address);
		if (pd_is_direct_jump(instruction.kind))
			found |= part_starting_at(group, instruction.target);
		if (!instruction.size || !pd_falls_through(instruction.kind))
			return found & others;
		address += instruction.size;
	}
	return (found | part_starting_at(group, address)) & others;
}

/*
 * A head is a part that no other leads to. If the block is a loop there is no such part. The head
 * is then the only successor of the part where the paths of the promoted call meet again.
 */
static void find_heads(const struct pd_rewritten_function *function, struct group *group)
{
	uint64_t next[PD_MAX_BOLT_BLOCK_PARTS], entered = 0, merges = 0;
	for (size_t i = 0; group->count > 1 && i < group->count; i++) {
		next[i] = successors(function, group, i);
		merges |= entered & next[i];
		entered |= next[i];
	}
	for (size_t i = 0; i < group->count; i++) {
		if (!(entered >> i & 1))
			add_target(&group->heads, group->parts[i]->out);
	}
	for (size_t i = 0; !group->heads.count && i < group->count; i++) {
		if ((merges >> i & 1) && __builtin_popcountll(next[i]) == 1)
			add_target(&group->heads, group->parts[__builtin_ctzll(next[i])]->out);
	}
}

static struct pd_error *add_rule(struct pd_address_map *map, enum pd_rule_kind kind, uint64_t first,
				 uint64_t end, const struct targets *targets)
{
	const struct pd_rule rule = {
		.first = first, .last = end - 1, .count = targets->count, .kind = (uint8_t)kind
	};
	return first < end ? pd_address_map_add(map, rule, targets->items) : NULL;
}

/* Ends the input block at offset `end`, and sends its block probes to its heads. */
static struct pd_error *close_group(struct translation *translation, uint64_t end)
{
	const uint64_t base = translation->function->input.address;
	struct group *group = &translation->group;
	PD_TRY(add_rule(&translation->transfer->blocks, PD_GATHER_RANGE, base + group->in,
			base + end, &group->heads));
	group->in = end;
	group->count = group->heads.count = 0;
	return NULL;
}

static void add_parts(struct group *group, const struct pd_bolt_entry *entries, size_t count)
{
	for (size_t i = 0; i < count && group->count < PD_MAX_BOLT_BLOCK_PARTS; i++) {
		if (!entries[i].is_branch && !entries[i].is_removed)
			group->parts[group->count++] = &entries[i];
	}
}

/*
 * Takes the entries of one input offset, and starts a new input block if they have a block among
 * them. There is one exception. When BOLT 19 and 22 split a block at a branch, they give the new
 * parts the offset of that branch, although the branch stays in the older part. Those parts join
 * the current input block.
 */
static struct pd_error *open_group(struct translation *translation,
				   const struct pd_bolt_entry *entries, size_t count)
{
	struct group *group = &translation->group;
	bool has_block = false;
	size_t cut = group->count;
	for (size_t i = 0; i < count; i++) {
		has_block |= !entries[i].is_branch;
		if (entries[i].is_branch && cut == group->count)
			cut = part_holding(group, entries[i].out);
	}
	if (!has_block)
		return NULL;
	if (cut < group->count) {
		group->parts[0] = group->parts[cut];
		group->count = 1;
		add_parts(group, entries, count);
		return NULL;
	}
	PD_TRY(close_group(translation, entries->in));
	add_parts(group, entries, count);
	find_heads(translation->function, group);
	return NULL;
}

/*
 * Finds the calls that BOLT made of one indirect call. From the addresses in `pending`, it follows
 * the comparisons to the calls that are not yet claimed by another input call. Promotion always
 * keeps the indirect call as a fallback, so the result is empty unless that is among them.
 */
static void find_promoted(const struct translation *translation, struct targets pending,
			  struct targets *ret)
{
	bool has_fallback = false;
	size_t steps = 0;
	for (size_t i = 0; i < pending.count; i++) {
		for (uint64_t address = pending.items[i]; steps++ < PD_MAX_PROMOTION_STEPS;) {
			const struct pd_instruction at = output_at(translation->function, address);
			const bool stays = stays_in(&translation->group, at);
			const bool is_call = pd_is_call(at.kind) || (pd_is_jump(at.kind) && !stays);
			if (stays)
				add_target(&pending, at.target);
			if (is_call && pd_u64map_get(&translation->claimed, address) == PD_NONE) {
				add_target(ret, address);
				has_fallback |= pd_is_indirect(at.kind);
				if (at.kind != PD_INSN_CONDITIONAL)
					break;
			}
			address += at.size;
			if (!at.size || !pd_falls_through(at.kind) ||
			    part_holding(&translation->group, address) == translation->group.count)
				break;
		}
	}
	if (!has_fallback)
		ret->count = 0;
}

/*
 * A call right after a promoted one is the first instruction of the part where the paths meet, so
 * it has no entry. It is found only if exactly one part starts with such a call.
 */
static void find_after_promoted(const struct translation *translation,
				enum pd_instruction_kind kind, struct targets *ret)
{
	const struct group *group = &translation->group;
	for (size_t i = 0; group->count > 1 && i < group->count; i++) {
		const uint64_t address = group->parts[i]->out;
		if (output_at(translation->function, address).kind == kind &&
		    pd_u64map_get(&translation->claimed, address) == PD_NONE)
			add_target(ret, address);
	}
	ret->count = ret->count == 1;
}

/*
 * Adds the rule for the call or jump at `offset`, whose entries are those from `first` up to `end`.
 */
static struct pd_error *translate_call(struct translation *translation, uint64_t offset,
				       enum pd_instruction_kind kind, size_t first, size_t end)
{
	const struct pd_rewritten_function *function = translation->function;
	struct targets marked = { .count = 0 }, calls = { .count = 0 };
	for (size_t i = first; i < end; i++) {
		if (function->entries[i].is_branch && !function->entries[i].is_removed)
			add_target(&marked, function->entries[i].out);
	}
	/* A call that opens its block has no entry of its own. */
	const bool opens_block = offset == translation->group.in;
	if (!marked.count && (opens_block || pd_is_indirect(kind)))
		marked = translation->group.heads;
	const bool has_entry = first < end;
	for (size_t i = 0; has_entry && i < marked.count; i++) {
		const struct pd_instruction now = output_at(function, marked.items[i]);
		if (pd_is_call(kind) ? pd_is_call(now.kind)
				     : pd_is_jump(now.kind) && !stays_in(&translation->group, now))
			add_target(&calls, marked.items[i]);
	}
	if (!calls.count && pd_is_indirect(kind))
		find_promoted(translation, marked, &calls);
	if (!calls.count && !has_entry && pd_is_call(kind))
		find_after_promoted(translation, kind, &calls);
	for (size_t i = 0; i < calls.count; i++) {
		if (pd_u64map_number(&translation->claimed, calls.items[i]) == PD_NONE)
			return pd_no_memory();
	}
	const uint64_t address = function->input.address + offset;
	return calls.count ? add_rule(&translation->transfer->calls, PD_MOVE_ADDRESS, address,
				      address + 1, &calls)
			   : NULL;
}

struct pd_error *pd_rewritten_function_rules(const struct pd_rewritten_function *function,
					     struct pd_transfer *transfer)
{
	static const struct targets nowhere;
	PD_SCOPED(translation) translation = { .function = function, .transfer = transfer };
	const struct pd_code input = function->input;
	/* A call probe is deleted unless a rule below moves it. */
	PD_TRY(add_rule(&transfer->calls, PD_GATHER_RANGE, input.address,
			input.address + input.bytes.size, &nowhere));
	size_t end = 0;
	pd_code_each(instruction, input) {
		const uint64_t offset = instruction.address - input.address;
		while (end < function->count && function->entries[end].in < offset)
			end++;
		const size_t first = end;
		while (end < function->count && function->entries[end].in == offset)
			end++;
		PD_TRY(open_group(&translation, &function->entries[first], end - first));
		if (pd_is_call(instruction.kind) || pd_is_jump(instruction.kind))
			PD_TRY(translate_call(&translation, offset, instruction.kind, first, end));
		/* What follows is unreachable unless it has an entry. */
		if (!pd_falls_through(instruction.kind))
			PD_TRY(close_group(&translation, offset + instruction.size));
	}
	return close_group(&translation, input.bytes.size);
}
