/* The AArch64 half of sweep.h. Instructions are matched by their bit patterns. */
#include "object/isa/aarch64.h"
#include "object/isa/sweep.h"

#define FRAME_POINTER 29
#define STACK_POINTER 31

/* A word has the class of the first row for which word & mask equals bits. */
static const struct {
	uint32_t mask, bits;
	enum pd_work work;
} classes[] = {
	{ 0xffff0000, 0x00000000, PD_WORK_TRAP },     /* udf */
	{ 0xffe0001f, 0xd4200000, PD_WORK_TRAP },     /* brk */
	{ 0xfffff01f, 0xd503201f, PD_WORK_NOP },      /* hints: nop, bti, paciasp */
	{ 0x3a0003e0, 0x280003e0, PD_WORK_PUSH_POP }, /* ldp and stp at sp */
	{ 0x3b000000, 0x18000000, PD_WORK_OTHER },    /* ldr of a literal */
	{ 0x0a4003e0, 0x084003e0, PD_WORK_OTHER },    /* other loads at sp */
	{ 0x0a400000, 0x08400000, PD_WORK_LOAD },
	{ 0x3e800000, 0x38800000, PD_WORK_LOAD }, /* with sign extension */
	{ 0x3f200c00, 0x38200000, PD_WORK_LOAD }, /* ldadd, swp */
};

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1u << width) - 1);
}

/* ldr x, [x, #n] */
static bool is_load_of_pointer(uint32_t word)
{
	return (word & 0xffc00000) == 0xf9400000;
}

static enum pd_work work_of(uint32_t word)
{
	for (size_t i = 0; i < PD_COUNT(classes); i++) {
		if ((word & classes[i].mask) == classes[i].bits)
			return classes[i].work;
	}
	return PD_WORK_OTHER;
}

static enum pd_frame_change frame_change_of(uint32_t word)
{
	if (field(word, 0, 5) != FRAME_POINTER || field(word, 5, 5) != STACK_POINTER)
		return PD_FRAME_KEPT;
	if ((word & 0xff800000) == 0x91000000) /* add x29, sp, #n */
		return PD_FRAME_ENTERED;
	return (word & 0xfe400000) == 0xa8400000 ? PD_FRAME_LEFT : PD_FRAME_KEPT; /* ldp x29 */
}

/* The signed immediate of adr, in bytes, or of adrp, in pages. */
static uint64_t distance_of_adr(uint32_t word)
{
	const uint64_t sign = 1u << 20;
	return ((field(word, 5, 19) << 2 | field(word, 29, 2)) ^ sign) - sign;
}

/*
 * Tracks the addresses in registers, and the steps of a jump through a table. Clang's form is:
 *
 *     adrp x9, table
 *     add  x9, x9, :lo12:table
 *     adr  x10, base
 *     ldrb w11, [x9, x8]           or ldrh, or ldrsw
 *     add  x10, x10, x11, lsl #2   GCC has sxtb #2 or the like
 *     br   x10
 *
 * A computed goto loads a whole pointer, and has neither the addition nor a bounds check.
 */
static void follow_table(struct pd_sweep *sweep, uint32_t word, uint64_t address)
{
	struct pd_jump_table *table = &sweep->table;
	uint64_t *result = &sweep->addresses[field(word, 0, 5)];
	const uint64_t source = sweep->addresses[field(word, 5, 5)];
	if ((word & 0x9f000000) == 0x10000000) { /* adr */
		*result = address + distance_of_adr(word);
	} else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
		*result = (address & ~0xfffull) + (distance_of_adr(word) << 12);
	} else if ((word & 0xffc00000) == 0x91000000 && source && !(source & 0xfff)) { /* add */
		*result = source + field(word, 10, 12);
	} else if ((word & 0x7fc00000) == 0x71000000) { /* cmp, or subs at -O0 */
		sweep->compared = field(word, 10, 12);
	} else if ((word & 0x3f200c00) == 0x38200800 && field(word, 22, 2) && source) { /* ldr */
		const uint8_t size = (uint8_t)(1u << field(word, 30, 2));
		*table = (struct pd_jump_table){ .address = source,
						 .length = size < 8 ? sweep->length : 0,
						 .entry_size = size,
						 .is_signed = field(word, 23, 1) };
	} else if ((word & 0xffc00000) == 0x8b000000 &&
		   table->entry_size % 8) { /* add of registers */
		const bool is_extended = field(word, 21, 1);
		table->base = source;
		table->shift = (uint8_t)field(word, 10, is_extended ? 3 : 6);
		table->is_signed |= is_extended && field(word, 15, 1);
	}
}

/* Whether the general register that bits 0 to 4 would name is left alone, or only restored. */
static bool keeps_register(uint32_t word, enum pd_work work)
{
	const bool is_literal_load = (word & 0x3b000000) == 0x18000000;
	const bool is_store =
		(word & 0x0a400000) == 0x08000000 && work != PD_WORK_LOAD && !is_literal_load;
	const bool is_vector =
		(word & 0x0e000000) == 0x0e000000 || (word & 0x1e000000) == 0x04000000;
	return is_store || is_vector || work == PD_WORK_PUSH_POP;
}

/* Tracks which registers may hold a vtable's address, or a function that was read from one. */
static void follow_loads(struct pd_sweep *sweep, uint32_t word, enum pd_work work)
{
	struct pd_load *result = &sweep->loads[field(word, 0, 5)];
	if (is_load_of_pointer(word) && work == PD_WORK_LOAD)
		*result =
			pd_sweep_load(sweep, field(word, 5, 5), (uint64_t)field(word, 10, 12) * 8);
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		*result = sweep->loads[field(word, 16, 5)];
	else if (!keeps_register(word, work))
		*result = (struct pd_load){ 0 };
}

struct pd_instruction pd_aarch64_sweep(struct pd_sweep *sweep, struct pd_bytes code,
				       uint64_t address)
{
	struct pd_instruction instruction = pd_aarch64_decode(code, address);
	if (instruction.kind == PD_INSN_INVALID)
		return instruction;
	const uint32_t word = pd_aarch64_word(code.data);
	if (instruction.kind != PD_INSN_OTHER) {
		const bool is_bounds_check = (word & 0xff00001f) == 0x54000008; /* b.hi */
		sweep->length = is_bounds_check && sweep->compared ? sweep->compared + 1 : 0;
		sweep->compared = 0;
		instruction.slot = sweep->loads[field(word, 5, 5)].slot;
		return instruction;
	}
	follow_table(sweep, word, address);
	instruction.work = work_of(word);
	follow_loads(sweep, word, instruction.work);
	instruction.pops = instruction.work == PD_WORK_PUSH_POP && field(word, 22, 1);
	instruction.frame = frame_change_of(word);
	return instruction;
}

/*
 * Simulates the stub's instructions, up to its branch. The forms are:
 *
 *     a PLT stub        adrp x16, slot; ldr x17, [x16, :lo12:slot]; add x16, ...; br x17
 *     veneers           b f
 *                       adrp x16, f; add x16, x16, :lo12:f; br x16
 *                       ldr x16, 1f; br x16; 1: .xword f
 *                       ldr x16, 1f; 0: adr x17, 0b; add x16, x16, x17; br x16; 1: .xword f - 0b
 */
struct pd_stub_jump pd_aarch64_stub_jump(struct pd_bytes code, uint64_t address)
{
	struct pd_sweep sweep = { 0 };
	uint64_t slot = 0;
	for (size_t at = 0; at < PD_MAX_STUB_BYTES && at + PD_AARCH64_WORD <= code.size;
	     at += PD_AARCH64_WORD) {
		const struct pd_instruction instruction =
			pd_aarch64_sweep(&sweep, pd_bytes_skip(code, at), address + at);
		const uint32_t word = pd_aarch64_word(code.data + at);
		const uint64_t source = sweep.addresses[field(word, 5, 5)];
		uint64_t *result = &sweep.addresses[field(word, 0, 5)];
		const struct pd_bytes literal =
			pd_bytes_skip(code, at + (size_t)field(word, 5, 19) * PD_AARCH64_WORD);
		if (instruction.kind == PD_INSN_INDIRECT_JUMP)
			return (struct pd_stub_jump){ slot ? 0 : source, slot };
		if (instruction.kind != PD_INSN_OTHER)
			return (struct pd_stub_jump){ instruction.target, 0 };
		if (is_load_of_pointer(word))
			slot = source + (uint64_t)field(word, 10, 12) * 8;
		else if (word >> 24 == 0x58 && literal.size >= 8) /* ldr of a literal */
			*result = pd_aarch64_word(literal.data) |
				  (uint64_t)pd_aarch64_word(literal.data + 4) << 32;
		else if ((word & 0xffe0fc00) == 0x8b000000) /* add of registers */
			*result = source + sweep.addresses[field(word, 16, 5)];
	}
	return (struct pd_stub_jump){ 0 };
}
