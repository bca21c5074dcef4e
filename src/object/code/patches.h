/* The code of Linux and of its modules as it runs, after the kernel has linked and patched it. */
#pragma once
#include "object/code/calls.h"

/** Bytes that the kernel may replace, taken as one instruction. */
struct pd_patch_site {
	uint64_t target; /* where it may jump, if its kind is PD_INSN_CONDITIONAL */
	enum pd_instruction_kind kind;
	uint8_t size;
};

/** The places that the kernel patches in one file. Zero-initialised, there are none. */
struct pd_patches {
	/* private */
	const struct pd_linkage *linkage;
	PD_VEC(struct pd_patch_site) sites;
	struct pd_u64map by_address;
};

/**
 * If the file is a kernel or a module, this makes linkage->arch, and every copy of it that is made
 * from now on, decode the code as it runs. Neither `linkage` nor `patches` may move afterwards.
 */
PD_MUST_USE struct pd_error *pd_patches_attach(struct pd_patches *patches, struct pd_elf *elf,
					       struct pd_linkage *linkage);
void pd_patches_deinit(struct pd_patches *patches);

/** Whether the file is a kernel or a module. */
static inline bool pd_has_patches(const struct pd_patches *patches)
{
	return patches->linkage;
}
