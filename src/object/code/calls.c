/*
 * The address in a call is often not its callee's, because linkers and compilers put stubs between
 * the two. Each stub is decoded, until the way ends at a function or at a GOT slot, whose dynamic
 * relocation names the function:
 *
 *     call 0x1030                      the call
 *     0x1030: jmp *0x2fca(%rip)        a stub in .plt
 *     0x4000: R_X86_64_JUMP_SLOT puts  a slot in .got.plt, so the callee is puts
 *
 * A stub is known by its section or its name, never by its instructions: a real function may also
 * be nothing but a jump.
 */
#include "object/code/calls.h"

#include "base/bounds.h"
#include "object/isa/sweep.h"
#include "object/isa/x86.h"

struct pd_error *pd_linkage_load(struct pd_elf *elf, const struct pd_symbols *symbols,
				 struct pd_linkage *ret)
{
	const struct pd_elf_section *got = pd_elf_find(elf, ".got.plt", NULL);
	if (!got)
		got = pd_elf_find(elf, ".got", NULL);
	*ret = (struct pd_linkage){ .elf = elf, .symbols = symbols, .got = got ? got->address : 0 };
	pd_arch_init(&ret->arch, elf->header.e_machine);
	return pd_elf_references(elf, &ret->references);
}

void pd_linkage_deinit(struct pd_linkage *linkage)
{
	pd_vec_free(&linkage->references);
}

const struct pd_reference *pd_reference_in(const struct pd_linkage *linkage, uint64_t address,
					   uint64_t size)
{
	const struct pd_references *references = &linkage->references;
	const size_t index = pd_vec_count_below(references, address);
	return index < references->count && references->items[index].place - address < size
		       ? &references->items[index]
		       : NULL;
}

bool pd_is_in_got(const struct pd_elf *elf, uint64_t address)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	return section && pd_bytes_starts(pd_bytes_of(section->name), ".got");
}

const struct pd_reference *pd_slot_of_branch(const struct pd_linkage *linkage,
					     struct pd_instruction branch)
{
	if (!pd_is_indirect(branch.kind) || !pd_arch_is_x86(&linkage->arch))
		return NULL;
	/* Only in a PLT stub is %ebx sure to hold the GOT's address. */
	const bool is_in_plt = pd_is_plt_section(pd_elf_section_at(linkage->elf, branch.address));
	const uint64_t slot = pd_x86_branch_slot(
		linkage->arch.machine,
		pd_bytes_head(pd_code_at(linkage->elf, branch.address), branch.size),
		branch.address, is_in_plt ? linkage->got : 0);
	return slot ? pd_reference_in(linkage, slot, 1) : NULL;
}

static const struct pd_symbol *symbol_starting_at(const struct pd_symbols *symbols,
						  uint64_t address)
{
	const struct pd_symbol *symbol = pd_symbol_at(symbols, address);
	return symbol && symbol->address == address ? symbol : NULL;
}

const struct pd_symbol *pd_direct_callee(const struct pd_symbols *symbols,
					 struct pd_instruction call)
{
	return pd_has_target(call.kind) ? symbol_starting_at(symbols, call.target) : NULL;
}

/* Linux and GCC call them __x86_indirect_thunk_rax and the like; the other names are clang's. */
static bool is_retpoline_thunk(struct pd_bytes name)
{
	return pd_bytes_starts(name, "__x86_indirect_") ||
	       pd_bytes_starts(name, "__llvm_retpoline_") ||
	       pd_bytes_starts(name, "__llvm_lvi_thunk_");
}

/* lld calls them __AArch64ADRPThunk_f and the like, and GNU ld __f_veneer. */
static bool is_veneer(struct pd_bytes name)
{
	return pd_bytes_starts(name, "__AArch64") ||
	       (pd_bytes_starts(name, "__") &&
		pd_bytes_is(pd_bytes_skip(name, name.size - strlen("_veneer")), "_veneer"));
}

/* A relocated pointer outside the GOT is a variable, which the program may change. */
static struct pd_callee callee_in_slot(const struct pd_linkage *linkage,
				       const struct pd_reference *slot, enum pd_call_route route)
{
	if (!slot || !pd_is_in_got(linkage->elf, slot->place))
		return (struct pd_callee){ .route = route == PD_ROUTE_GOT ? PD_ROUTE_INDIRECT
									  : route };
	const struct pd_symbol *symbol =
		slot->is_defined ? symbol_starting_at(linkage->symbols, slot->address) : NULL;
	/* An ifunc's symbol is at its resolver, and the call goes to what that returns. */
	return (struct pd_callee){ route, pd_bytes_of(slot->name),
				   symbol && symbol->type != STT_GNU_IFUNC ? symbol : NULL };
}

static const struct pd_reference *slot_of_plt_stub(const struct pd_linkage *linkage,
						   uint64_t address)
{
	const struct pd_code stub =
		pd_code_in(&linkage->arch, linkage->elf, address, PD_MAX_STUB_BYTES);
	if (!pd_arch_is_x86(stub.arch))
		return pd_reference_in(linkage, pd_aarch64_stub_jump(stub.bytes, address).got_slot,
				       1);
	pd_code_each(instruction, stub) {
		if (instruction.kind != PD_INSN_OTHER)
			return pd_slot_of_branch(linkage, instruction);
	}
	return NULL;
}

struct pd_callee pd_callee_of(const struct pd_linkage *linkage, struct pd_instruction call)
{
	if (!pd_has_target(call.kind))
		return callee_in_slot(linkage, pd_slot_of_branch(linkage, call), PD_ROUTE_GOT);
	uint64_t address = call.target;
	for (int veneers = 0; veneers <= PD_MAX_VENEERS; veneers++) {
		if (pd_is_plt_section(pd_elf_section_at(linkage->elf, address)))
			return callee_in_slot(linkage, slot_of_plt_stub(linkage, address),
					      PD_ROUTE_PLT);
		const struct pd_symbol *symbol = symbol_starting_at(linkage->symbols, address);
		const struct pd_bytes name = symbol ? symbol->name : (struct pd_bytes){ 0 };
		if (is_retpoline_thunk(name))
			return (struct pd_callee){ .route = PD_ROUTE_THUNK };
		if (pd_arch_is_x86(&linkage->arch) || !is_veneer(name))
			return (struct pd_callee){ veneers ? PD_ROUTE_VENEER : PD_ROUTE_DIRECT,
						   name, symbol };
		address = pd_aarch64_stub_jump(pd_code_at(linkage->elf, address), address).target;
	}
	return (struct pd_callee){ .route = PD_ROUTE_VENEER };
}
