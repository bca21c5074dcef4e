#include "object/isa/aarch64.h"

/* A word is of this kind if word & mask equals bits. */
struct pattern {
	uint32_t mask, bits;
	enum pd_instruction_kind kind;
	uint8_t offset_shift, offset_width; /* the field with the signed distance, in words */
};

static const struct pattern patterns[] = {
	{ 0xfc000000, 0x94000000, PD_INSN_CALL, 0, 26 },	 /* bl */
	{ 0xfc000000, 0x14000000, PD_INSN_JUMP, 0, 26 },	 /* b */
	{ 0xff000000, 0x54000000, PD_INSN_CONDITIONAL, 5, 19 },	 /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, PD_INSN_CONDITIONAL, 5, 19 },	 /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, PD_INSN_CONDITIONAL, 5, 14 },	 /* tbz, tbnz */
	{ 0x7e000000, 0x74000000, PD_INSN_CONDITIONAL, 5, 9 },	 /* cb<cc>, cbb<cc>, cbh<cc> */
	{ 0xfffffc1f, 0xd63f0000, PD_INSN_INDIRECT_CALL, 0, 0 }, /* blr */
	{ 0xfffff81f, 0xd63f081f, PD_INSN_INDIRECT_CALL, 0, 0 }, /* blraaz, blrabz */
	{ 0xfffff800, 0xd73f0800, PD_INSN_INDIRECT_CALL, 0, 0 }, /* blraa, blrab */
	{ 0xfffffc1f, 0xd61f0000, PD_INSN_INDIRECT_JUMP, 0, 0 }, /* br */
	{ 0xfffff81f, 0xd61f081f, PD_INSN_INDIRECT_JUMP, 0, 0 }, /* braaz, brabz */
	{ 0xfffff800, 0xd71f0800, PD_INSN_INDIRECT_JUMP, 0, 0 }, /* braa, brab */
	{ 0xfffffc1f, 0xd65f0000, PD_INSN_RETURN, 0, 0 },	 /* ret */
	{ 0xfffffbe0, 0xd65f0be0, PD_INSN_RETURN, 0, 0 },	 /* retaa, retab, reta?sppcr */
	{ 0xffc0001f, 0x5500001f, PD_INSN_RETURN, 0, 0 },	 /* retaasppc, retabsppc */
	{ 0xffffffff, 0xd69f03e0, PD_INSN_RETURN, 0, 0 },	 /* eret */
	{ 0xfffffbff, 0xd69f0bff, PD_INSN_RETURN, 0, 0 },	 /* eretaa, eretab */
};

static uint64_t target_of(const struct pattern *pattern, uint32_t word, uint64_t address)
{
	if (!pattern->offset_width)
		return 0;
	const uint64_t sign = 1ull << (pattern->offset_width - 1);
	const uint64_t field = word >> pattern->offset_shift & (2 * sign - 1);
	return address + ((field ^ sign) - sign) * PD_AARCH64_WORD;
}

struct pd_instruction pd_aarch64_decode(struct pd_bytes code, uint64_t address)
{
	if (code.size < PD_AARCH64_WORD)
		return pd_invalid_instruction(address, code.size);
	struct pd_instruction instruction = { .address = address, .size = PD_AARCH64_WORD };
	const uint32_t word = pd_aarch64_word(code.data);
	const bool is_branch_or_system = (word & 0x1c000000) == 0x14000000;
	for (size_t i = 0; is_branch_or_system && i < PD_COUNT(patterns); i++) {
		if ((word & patterns[i].mask) == patterns[i].bits) {
			instruction.kind = patterns[i].kind;
			instruction.target = target_of(&patterns[i], word, address);
			break;
		}
	}
	return instruction;
}
