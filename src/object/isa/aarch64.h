/* Decodes AArch64 branches by their bit patterns. Every other word counts as an instruction. */
#pragma once
#include "object/isa/instruction.h"

#define PD_AARCH64_WORD 4u /* the size of every instruction */

struct pd_instruction pd_aarch64_decode(struct pd_bytes code, uint64_t address);

/** Code is little-endian in big-endian files too. */
static inline uint32_t pd_aarch64_word(const uint8_t *code)
{
	uint32_t word;
	memcpy(&word, code, sizeof(word));
	return le32toh(word);
}
