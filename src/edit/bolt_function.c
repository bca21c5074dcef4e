/* Where one function's blocks and calls went. probedump-formats(5) states the rules. */
#include "edit/bolt.h"

#include "base/u64map.h"

/* An input block becomes a few output blocks: a promoted call adds two for each target. */
#define MAX_PIECES 64
#define MAX_STEPS 65536

struct targets {
	uint64_t items[MAX_PIECES];
	uint16_t count;
};

/* The output blocks that have one input block's offset. */
struct group {
	const struct pd_bolt_entry *pieces[MAX_PIECES];
	size_t count;
	uint64_t in;
	struct targets heads; /* where control enters: one, or one for each copy */
};

struct translation {
	const struct pd_bat_function *function;
	struct pd_transfer *transfer;
	struct pd_u64map claimed; /* the output's calls whose origin is known */
	struct group group;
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
	if (targets->count < MAX_PIECES)
		targets->items[targets->count++] = address;
}

static struct pd_instruction input_at(const struct pd_bat_function *function, uint64_t offset)
{
	return pd_arch_decode(function->arch, pd_bytes_skip(function->code, offset),
			      function->address + offset);
}

static struct pd_instruction output_at(const struct pd_bat_function *function, uint64_t address)
{
	return pd_arch_decode(function->arch, pd_code_at(function->output, address), address);
}

static bool falls_through(enum pd_instruction_kind kind)
{
	return kind != PD_INSN_JUMP && kind != PD_INSN_INDIRECT_JUMP && kind != PD_INSN_RETURN;
}

static bool is_indirect(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_INDIRECT_CALL || kind == PD_INSN_INDIRECT_JUMP;
}

/* To BOLT, x86's lock prefix is an instruction of its own. */
static bool follows_lock(const struct pd_bat_function *function, uint64_t offset)
{
	return pd_arch_is_x86(function->arch) && offset - 1 < function->code.size &&
	       function->code.data[offset - 1] == 0xf0;
}

bool pd_bat_function_fits(const struct pd_bat_function *function)
{
	uint64_t offset = 0;
	for (size_t i = 0; i < function->count; i++) {
		while (offset < function->entries[i].in && offset < function->code.size)
			offset += input_at(function, offset).size;
		if (offset != function->entries[i].in &&
		    !follows_lock(function, function->entries[i].in))
			return false;
	}
	return true;
}

static size_t piece_holding(const struct group *group, uint64_t address)
{
	size_t i = 0;
	while (i < group->count &&
	       (address < group->pieces[i]->out || address >= group->pieces[i]->end))
		i++;
	return i;
}

static bool stays_in(const struct group *group, struct pd_instruction instruction)
{
	return pd_is_jump(instruction.kind) && pd_has_target(instruction.kind) &&
	       piece_holding(group, instruction.target) < group->count;
}

/* The pieces, as a set of bits, that control passes to from the end of this one. */
static uint64_t successors(const struct pd_bat_function *function, const struct group *group,
			   size_t piece)
{
	uint64_t found = 0, address = group->pieces[piece]->out;
	for (bool goes_on = true; goes_on;) {
		uint64_t next = address;
		goes_on = address < group->pieces[piece]->end;
		if (goes_on) {
			const struct pd_instruction instruction = output_at(function, address);
			address += instruction.size;
			goes_on = instruction.size && falls_through(instruction.kind);
			if (!pd_is_jump(instruction.kind) || !pd_has_target(instruction.kind))
				continue;
			next = instruction.target;
		}
		const size_t other = piece_holding(group, next);
		if (other < group->count && other != piece && group->pieces[other]->out == next)
			found |= (uint64_t)1 << other;
	}
	return found;
}

/*
 * A head is a piece that no other leads to. In a loop there is none; then it is what follows the
 * piece where the promoted calls meet again.
 */
static void find_heads(const struct pd_bat_function *function, struct group *group)
{
	uint64_t next[MAX_PIECES], entered = 0, merges = 0;
	for (size_t i = 0; group->count > 1 && i < group->count; i++) {
		next[i] = successors(function, group, i);
		merges |= entered & next[i];
		entered |= next[i];
	}
	for (size_t i = 0; i < group->count; i++) {
		if (!(entered >> i & 1))
			add_target(&group->heads, group->pieces[i]->out);
	}
	for (size_t i = 0; !group->heads.count && i < group->count; i++) {
		if ((merges >> i & 1) && __builtin_popcountll(next[i]) == 1)
			add_target(&group->heads, group->pieces[__builtin_ctzll(next[i])]->out);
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

/* The open group takes the block probes up to `end`. */
static struct pd_error *close_group(struct translation *translation, uint64_t end)
{
	const uint64_t base = translation->function->address;
	struct group *group = &translation->group;
	PD_TRY(add_rule(&translation->transfer->blocks, PD_GATHER_RANGE, base + group->in,
			base + end, &group->heads));
	group->in = end;
	group->count = group->heads.count = 0;
	return NULL;
}

static void add_pieces(struct group *group, const struct pd_bolt_entry *entries, size_t count)
{
	for (size_t i = 0; i < count && group->count < MAX_PIECES; i++) {
		if (!entries[i].is_branch && !entries[i].is_removed)
			group->pieces[group->count++] = &entries[i];
	}
}

/*
 * Takes the entries of one input offset. BOLT 19 and 22 give the blocks that they cut out of
 * another the offset of the branch where they cut, and that branch is still in the older block.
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
			cut = piece_holding(group, entries[i].out);
	}
	if (!has_block)
		return NULL;
	if (cut < group->count) {
		group->pieces[0] = group->pieces[cut];
		group->count = 1;
		add_pieces(group, entries, count);
		return NULL;
	}
	PD_TRY(close_group(translation, entries->in));
	add_pieces(group, entries, count);
	find_heads(translation->function, group);
	return NULL;
}

/*
 * Follows the comparisons that promotion put in a call's place, to the calls that no entry claims.
 * They count only if the indirect call that is always kept as the last resort is among them.
 */
static void find_promoted(const struct translation *translation, struct targets pending,
			  struct targets *ret)
{
	bool has_fallback = false;
	size_t steps = 0;
	for (size_t i = 0; i < pending.count; i++) {
		for (uint64_t address = pending.items[i]; steps++ < MAX_STEPS;) {
			const struct pd_instruction at = output_at(translation->function, address);
			const bool stays = stays_in(&translation->group, at);
			const bool is_call = pd_is_call(at.kind) || (pd_is_jump(at.kind) && !stays);
			if (stays)
				add_target(&pending, at.target);
			if (is_call && pd_u64map_get(&translation->claimed, address) == PD_NONE) {
				add_target(ret, address);
				has_fallback |= is_indirect(at.kind);
				if (at.kind != PD_INSN_CONDITIONAL)
					break;
			}
			address += at.size;
			if (!at.size || !falls_through(at.kind) ||
			    piece_holding(&translation->group, address) == translation->group.count)
				break;
		}
	}
	if (!has_fallback)
		ret->count = 0;
}

/* A call right after a promoted one opens the piece where those meet, so it has no entry. */
static void find_after_promoted(const struct translation *translation,
				enum pd_instruction_kind kind, struct targets *ret)
{
	const struct group *group = &translation->group;
	for (size_t i = 0; group->count > 1 && i < group->count; i++) {
		const uint64_t address = group->pieces[i]->out;
		if (output_at(translation->function, address).kind == kind &&
		    pd_u64map_get(&translation->claimed, address) == PD_NONE)
			add_target(ret, address);
	}
	ret->count = ret->count == 1;
}

static bool claim(struct translation *translation, uint64_t address)
{
	uint32_t *slot = pd_u64map_at(&translation->claimed, address);
	if (slot)
		*slot = 0;
	return slot;
}

/* Entries `first` to `end` are those of the call or jump at `offset`. */
static struct pd_error *translate_call(struct translation *translation, uint64_t offset,
				       enum pd_instruction_kind kind, size_t first, size_t end)
{
	const struct pd_bat_function *function = translation->function;
	struct targets marked = { .count = 0 }, calls = { .count = 0 };
	for (size_t i = first; i < end; i++) {
		if (function->entries[i].is_branch && !function->entries[i].is_removed)
			add_target(&marked, function->entries[i].out);
	}
	/* A call that opens its block has no entry of its own. */
	const bool opens_block = offset == translation->group.in;
	if (!marked.count && (opens_block || is_indirect(kind)))
		marked = translation->group.heads;
	const bool is_exact = first < end;
	for (size_t i = 0; is_exact && i < marked.count; i++) {
		const struct pd_instruction now = output_at(function, marked.items[i]);
		if (pd_is_call(kind) ? pd_is_call(now.kind)
				     : pd_is_jump(now.kind) && !stays_in(&translation->group, now))
			add_target(&calls, marked.items[i]);
	}
	if (!calls.count && is_indirect(kind))
		find_promoted(translation, marked, &calls);
	if (!calls.count && !is_exact && pd_is_call(kind))
		find_after_promoted(translation, kind, &calls);
	for (size_t i = 0; i < calls.count; i++) {
		if (!claim(translation, calls.items[i]))
			return pd_no_memory();
	}
	const uint64_t address = function->address + offset;
	return calls.count ? add_rule(&translation->transfer->calls, PD_MOVE_ADDRESS, address,
				      address + 1, &calls)
			   : NULL;
}

struct pd_error *pd_bat_function_rules(const struct pd_bat_function *function,
				       struct pd_transfer *transfer)
{
	static const struct targets nowhere;
	PD_SCOPED(translation) translation = { .function = function, .transfer = transfer };
	const uint64_t size = function->code.size;
	PD_TRY(add_rule(&transfer->calls, PD_GATHER_RANGE, function->address,
			function->address + size, &nowhere));
	size_t end = 0;
	for (uint64_t offset = 0; offset < size;) {
		const struct pd_instruction instruction = input_at(function, offset);
		while (end < function->count && function->entries[end].in < offset)
			end++;
		const size_t first = end;
		while (end < function->count && function->entries[end].in == offset)
			end++;
		PD_TRY(open_group(&translation, &function->entries[first], end - first));
		if (pd_is_call(instruction.kind) || pd_is_jump(instruction.kind))
			PD_TRY(translate_call(&translation, offset, instruction.kind, first, end));
		offset += instruction.size;
		/* What follows is unreachable unless it has an entry. */
		if (!falls_through(instruction.kind))
			PD_TRY(close_group(&translation, offset));
	}
	return close_group(&translation, size);
}
