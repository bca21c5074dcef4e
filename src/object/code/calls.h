/* Where a call, or a jump that is a tail call, goes in a linked file. */
#pragma once
#include "object/code/code.h"
#include "object/elf/reloc.h"
#include "object/elf/symbols.h"

/** What is needed to follow a file's calls. It is read-only once loaded. */
struct pd_linkage {
	const struct pd_elf *elf;
	const struct pd_symbols *symbols;
	struct pd_arch arch;
	struct pd_references references; /* its relocations, by the place that they fill in */

	/* private */
	uint64_t got; /* what i386 code keeps in %ebx: the address of .got.plt, or else of .got */
};

/** The file's machine must be one that pd_arch knows. `ret` may be deinitialised after a failure.
 */
PD_MUST_USE struct pd_error *pd_linkage_load(struct pd_elf *elf, const struct pd_symbols *symbols,
					     struct pd_linkage *ret);
void pd_linkage_deinit(struct pd_linkage *linkage);

/** The last step on the way from a call to its callee. */
enum pd_call_route {
	PD_ROUTE_DIRECT,
	PD_ROUTE_VENEER,   /* a linker's stub that extends a branch's range */
	PD_ROUTE_PLT,	   /* a stub that jumps through a GOT slot */
	PD_ROUTE_GOT,	   /* the call itself goes through a GOT slot, as with -fno-plt */
	PD_ROUTE_THUNK,	   /* a retpoline thunk, which stands for an indirect call */
	PD_ROUTE_INDIRECT, /* through a pointer whose value only a run can tell */
};

struct pd_callee {
	enum pd_call_route route;
	struct pd_bytes name; /* empty if the file does not say */
	/*
	 * The function of this file that is called, or NULL. Through the PLT or the GOT, it is this
	 * file's definition of the name, which the loader replaces if another file interposes one.
	 */
	const struct pd_symbol *symbol;
};

/** Follows a call or a jump through any stubs to the function that it reaches. */
struct pd_callee pd_callee_of(const struct pd_linkage *linkage, struct pd_instruction call);
/** Only the first step of that: the symbol that starts at a direct branch's target, or NULL. */
const struct pd_symbol *pd_direct_callee(const struct pd_symbols *symbols,
					 struct pd_instruction call);

/** The relocation of the slot that an indirect x86 branch goes through, or NULL. */
const struct pd_reference *pd_slot_of_branch(const struct pd_linkage *linkage,
					     struct pd_instruction branch);
/** The first relocation of the `size` bytes at `address`, or NULL. */
const struct pd_reference *pd_reference_in(const struct pd_linkage *linkage, uint64_t address,
					   uint64_t size);

/** Whether the address is in the global offset table: .got or .got.plt. */
bool pd_is_in_got(const struct pd_elf *elf, uint64_t address);
