/*
 * Where a file's instructions start and what kind each is. Every address of every sample is checked
 * against this, so the answer is one byte for each byte of the file, called its mark. Marks are
 * indexed by file offset, which is what a process's mappings give. A function is decoded when an
 * offset in it is first asked for.
 */
#pragma once
#include "binary/binary.h"
#include "binary/code_map.h"
#include "object/code/patches.h"

/** The offset that stands for all code that is not this file's own. */
#define PD_EXTERNAL 0u

/* A mark is one of the first five, or PD_MARK_START with a kind and perhaps flags. */
enum {
	PD_MARK_UNKNOWN, /* not yet decoded */
	PD_MARK_NOT_CODE,
	PD_MARK_STUB,		  /* the PLT counts as part of the library that it leads to */
	PD_MARK_INSIDE,		  /* a byte of an instruction other than its first */
	PD_MARK_PADDING,	  /* before a function of the kernel, which may put code there */
	PD_MARK_KIND = 0x07,	  /* the bits that hold an enum pd_instruction_kind */
	PD_MARK_PATCHED = 0x10,	  /* the kernel rewrites it */
	PD_MARK_PASSES_ON = 0x20, /* in a thunk, a veneer, or a PLT that counts as own code */
	PD_MARK_FRAMELESS = 0x40, /* in a prologue or epilogue, where a call stack is unreliable */
	PD_MARK_START = 0x80,	  /* the first byte of an instruction */
};
_Static_assert((int)PD_INSN_INVALID <= (int)PD_MARK_KIND, "every kind fits in a mark");

struct pd_instructions {
	const struct pd_elf *elf;
	const struct pd_symbols *symbols;
	struct pd_arch arch;
	struct pd_code_map map;
	struct pd_linkage linkage;
	bool has_met_stub; /* some mark has PD_MARK_PASSES_ON */
	struct pd_patches patches;

	/* private */
	uint8_t *marks;
	uint32_t size; /* of marks: the offset at which the last code section ends */
	PD_VEC(struct pd_keyed) sections; /* each code section's offset and index */
	struct pd_u64map named_stubs;	  /* the addresses of PLT sections that count as own code */
};

/**
 * Prepares the marks of a file. `ret` starts zeroed, must not move, and may be deinitialised even
 * after a failure.
 */
PD_MUST_USE struct pd_error *pd_instructions_init(struct pd_binary *binary,
						  struct pd_instructions *ret);
void pd_instructions_deinit(struct pd_instructions *code);

/** Where the call or jump at `address` goes. */
static inline struct pd_callee pd_callee_at(const struct pd_instructions *code, uint64_t address)
{
	return pd_callee_of(&code->linkage, pd_instruction_at(&code->arch, code->elf, address));
}

/** Whether the region is the PLT, a thunk or a veneer, and so neither a caller nor a callee. */
static inline bool pd_is_stub(const struct pd_code_region *region)
{
	return pd_is_plt(region) || (region->symbol && (pd_is_stub_name(region->symbol->name) ||
							pd_is_return_thunk(region->symbol->name)));
}

/** The slow path of pd_mark_at, which decodes the function that holds `offset`. */
uint8_t pd_mark_slowly(struct pd_instructions *code, uint32_t offset);

static inline uint8_t pd_mark_at(struct pd_instructions *code, uint64_t offset)
{
	if (offset >= code->size)
		return PD_MARK_NOT_CODE;
	return pd_likely(code->marks[offset]) ? code->marks[offset]
					      : pd_mark_slowly(code, (uint32_t)offset);
}

/** The kind of the instruction at an offset, or PD_INSN_INVALID if none starts there. */
static inline enum pd_instruction_kind pd_kind_at(struct pd_instructions *code, uint32_t offset)
{
	const uint8_t mark = pd_mark_at(code, offset);
	return mark & PD_MARK_START ? mark & PD_MARK_KIND : PD_INSN_INVALID;
}

/** The size of the instruction at `address`. At least 1, so that a loop gets past other bytes. */
uint32_t pd_instruction_size(const struct pd_instructions *code, uint64_t address);
/**
 * Finds the call that a return address belongs to. The offset of the call that returns to `offset`,
 * or PD_EXTERNAL if no call ends there.
 */
uint32_t pd_call_before(struct pd_instructions *code, uint32_t offset);
/** Whether execution can run from one instruction to another without a taken branch. */
bool pd_runs_through(struct pd_instructions *code, uint32_t first, uint32_t last);

/** The address of a file offset, or 0 if the offset is not in code. */
uint64_t pd_address_of_offset(const struct pd_instructions *code, uint32_t offset);
/** The file offset of an address, or PD_EXTERNAL if the address is not in code. */
uint32_t pd_offset_of_address(const struct pd_instructions *code, uint64_t address);
