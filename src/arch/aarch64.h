/* AArch64 branches, told apart by masks. Every other word counts as an instruction. */
#pragma once
#include "arch/instruction.h"

struct pd_instruction pd_aarch64_decode(struct pd_bytes code, uint64_t address);
