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

/**
 * Loads what is needed to follow calls. The file's machine must be one that pd_arch knows. `ret`
 * may be deinitialised after a failure.
 */
PD_MUST_USE struct pd_error *pd_linkage_load(struct pd_elf *elf, const struct pd_symbols *symbols,
					     struct pd_linkage *ret);
void pd_linkage_deinit(struct pd_linkage *linkage);

/** The target of a kernel module's branch to a symbol that the module does not define. */
#define PD_UNLINKED (UINT64_MAX - 1)

/** The last step on the way from a call to its callee. */
enum pd_call_route {
	PD_ROUTE_DIRECT,
	PD_ROUTE_VENEER,   /* a linker's stub that extends a branch's range */
	PD_ROUTE_PLT,	   /* a stub that jumps through a GOT slot, or a module's import */
	PD_ROUTE_GOT,	   /* the call itself goes through a GOT slot, as with -fno-plt */
	PD_ROUTE_IFUNC,	   /* to the function that a resolver of this file chooses at load time */
	PD_ROUTE_THUNK,	   /* a retpoline thunk or the like, which stands for an indirect call */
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
	bool is_in_runtime; /* by its version, it is of the C or C++ runtime library */
};

/** Whether the file leaves the callee open, so that only a run can tell it. */
static inline bool pd_is_open(struct pd_callee callee)
{
	return !callee.name.size && callee.route != PD_ROUTE_DIRECT;
}

/** Follows a call or a jump through any stubs to the function that it reaches. */
struct pd_callee pd_callee_of(const struct pd_linkage *linkage, struct pd_instruction call);
/**
 * The function that the PLT's stub at `address` leads to. A pointer can lead there too: a program
 * that is not position-independent uses the stub as the address of a library's function.
 */
struct pd_callee pd_callee_of_plt_stub(const struct pd_linkage *linkage, uint64_t address);
/**
 * Only the first step of pd_callee_of: the symbol that starts at a direct branch's target, or NULL.
 */
const struct pd_symbol *pd_direct_callee(const struct pd_symbols *symbols,
					 struct pd_instruction call);

/** Whether a symbol is a thunk or a veneer: code that passes a call on, and is never its callee. */
bool pd_is_stub_name(struct pd_bytes name);
/** Whether a symbol is a thunk that returns on behalf of the function that jumps to it. */
bool pd_is_return_thunk(struct pd_bytes name);

/**
 * The keys of `functions` are their addresses or, for those of other files, their names' GUIDs.
 * Sets the value of those that `code` leaves to, by a jump, to 1. It is quick on code that has no
 * such jump.
 */
void pd_mark_tail_callees(const struct pd_linkage *linkage, struct pd_code code,
			  struct pd_u64map *functions);

/** The same for the code of all the file's functions. */
void pd_mark_all_tail_callees(const struct pd_linkage *linkage, struct pd_u64map *functions);

/** The relocation of the slot that an indirect x86 branch goes through, or NULL. */
const struct pd_reference *pd_slot_of_branch(const struct pd_linkage *linkage,
					     struct pd_instruction branch);
/** The first relocation of the `size` bytes at `address`, or NULL. */
const struct pd_reference *pd_reference_in(const struct pd_linkage *linkage, uint64_t address,
					   uint64_t size);

/** Whether the address is in the global offset table: .got or .got.plt. */
bool pd_is_in_got(const struct pd_elf *elf, uint64_t address);
