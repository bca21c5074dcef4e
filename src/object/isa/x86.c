#include "object/isa/x86.h"

#include <elf.h>

#include <Zydis/Utils.h>

void pd_x86_decoder_init(ZydisDecoder *decoder, uint16_t machine)
{
	if (machine == EM_386)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

/* It uses only the fields that Zydis's minimal mode fills in. */
static enum pd_instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	const bool is_direct = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? PD_INSN_CALL : PD_INSN_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? PD_INSN_JUMP : PD_INSN_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return PD_INSN_RETURN;
	default:
		/* jcc, jrcxz, loop and xbegin are all that is left with a relative immediate. */
		return is_direct ? PD_INSN_CONDITIONAL : PD_INSN_OTHER;
	}
}

struct pd_instruction pd_x86_describe(const ZydisDecodedInstruction *decoded, uint64_t address)
{
	const ZydisMnemonic mnemonic = decoded->mnemonic;
	struct pd_instruction instruction = {
		.address = address,
		.kind = kind_of(decoded),
		.size = decoded->length,
		.is_nop = mnemonic == ZYDIS_MNEMONIC_NOP,
		.halts = mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3 ||
			 mnemonic == ZYDIS_MNEMONIC_HLT,
	};
	if (pd_has_target(instruction.kind)) {
		instruction.target = address + decoded->length + decoded->raw.imm[0].value.u;
		if (decoded->machine_mode != ZYDIS_MACHINE_MODE_LONG_64)
			instruction.target &= UINT32_MAX;
	}
	return instruction;
}

/* Such a branch ends with the opcode 0xff, a ModR/M byte and a displacement of 32 bits. */
uint64_t pd_x86_branch_slot(uint16_t machine, struct pd_bytes code, uint64_t address, uint64_t ebx)
{
	enum {
		TAIL = 6,
		MOD_AND_RM = 0xc7,
		DISPLACEMENT_ONLY = 0x05,
		FROM_EBX = 0x83
	};
	const struct pd_bytes tail = pd_bytes_skip(code, code.size - TAIL);
	if (tail.size != TAIL || tail.data[0] != 0xff)
		return 0;
	uint32_t stored;
	memcpy(&stored, tail.data + 2, sizeof(stored));
	const uint64_t displacement = (uint64_t)(int32_t)le32toh(stored);
	const unsigned mode = tail.data[1] & MOD_AND_RM;
	if (machine == EM_X86_64)
		return mode == DISPLACEMENT_ONLY ? address + code.size + displacement : 0;
	if (mode == DISPLACEMENT_ONLY)
		return (uint32_t)displacement;
	return mode == FROM_EBX && ebx ? (uint32_t)(ebx + displacement) : 0;
}

struct pd_instruction pd_x86_decode(const ZydisDecoder *decoder, struct pd_bytes code,
				    uint64_t address)
{
	ZydisDecodedInstruction decoded;
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(decoder, NULL, code.data, code.size, &decoded)))
		return pd_invalid_instruction(address, code.size > 0);
	return pd_x86_describe(&decoded, address);
}

void pd_x86_syntax_init(struct pd_x86_syntax *syntax, uint16_t machine)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	pd_x86_decoder_init(&syntax->decoder, machine);
	ZydisFormatterInit(&syntax->formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < PD_COUNT(settings); i++)
		ZydisFormatterSetProperty(&syntax->formatter, settings[i].property,
					  settings[i].value);
}

void pd_x86_format(const struct pd_x86_syntax *syntax, struct pd_bytes code, uint64_t address,
		   struct pd_x86_text *ret)
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ret->has_reference = false;
	ret->reference = 0;
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&syntax->decoder, code.data, code.size, &decoded,
					       operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&syntax->formatter, &decoded, operands,
							decoded.operand_count_visible, ret->text,
							sizeof(ret->text), address, NULL))) {
		ret->instruction = pd_invalid_instruction(address, code.size > 0);
		strcpy(ret->text, "(bad)");
		return;
	}
	ret->instruction = pd_x86_describe(&decoded, address);
	for (size_t i = 0; i < decoded.operand_count_visible; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operands[i].mem.base != ZYDIS_REGISTER_RIP)
			continue;
		ret->reference = address + decoded.length + (uint64_t)operands[i].mem.disp.value;
		ret->has_reference = true;
	}
}
