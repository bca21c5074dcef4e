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
#include "object/names/guid.h"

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

/* The address of the pointer that an indirect x86 branch goes through, or 0 if it is not fixed. */
static uint64_t pointer_of_branch(const struct pd_linkage *linkage, struct pd_instruction branch)
{
	if (!pd_is_indirect(branch.kind) || !pd_arch_is_x86(&linkage->arch))
		return 0;
	/* Only in a PLT stub is %ebx sure to hold the GOT's address. */
	const bool is_in_plt = pd_is_plt_section(pd_elf_section_at(linkage->elf, branch.address));
	return pd_x86_branch_slot(
		linkage->arch.machine,
		pd_bytes_head(pd_code_at(linkage->elf, branch.address), branch.size),
		branch.address, is_in_plt ? linkage->got : 0);
}

const struct pd_reference *pd_slot_of_branch(const struct pd_linkage *linkage,
					     struct pd_instruction branch)
{
	const uint64_t slot = pointer_of_branch(linkage, branch);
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

static bool ends_with(struct pd_bytes name, const char *end)
{
	return pd_bytes_is(pd_bytes_skip(name, name.size - strlen(end)), end);
}

/*
 * Linux and GCC call their retpolines __x86_indirect_thunk_rax and the like, and clang has names of
 * its own. __SCT__ is the trampoline of a static call, whose jump Linux rewrites as it runs.
 */
static bool is_indirect_thunk(struct pd_bytes name)
{
	return pd_bytes_starts(name, "__x86_indirect_") ||
	       pd_bytes_starts(name, "__llvm_retpoline_") ||
	       pd_bytes_starts(name, "__llvm_lvi_thunk_") || pd_bytes_starts(name, "__SCT__");
}

/* lld calls them __AArch64ADRPThunk_f and the like, and GNU ld __f_veneer. */
static bool is_veneer(struct pd_bytes name)
{
	return pd_bytes_starts(name, "__AArch64") ||
	       (pd_bytes_starts(name, "__") && ends_with(name, "_veneer"));
}

bool pd_is_stub_name(struct pd_bytes name)
{
	return is_indirect_thunk(name) || is_veneer(name);
}

/* For AMD's processors, Linux's thunks go on to a return that is hidden in other code. */
bool pd_is_return_thunk(struct pd_bytes name)
{
	return ends_with(name, "_return_thunk") || pd_bytes_is(name, "srso_alias_safe_ret") ||
	       pd_bytes_is(name, "srso_untrain_ret");
}

static bool is_runtime_version(const char *version)
{
	const struct pd_bytes name = pd_bytes_of(version ? version : "");
	return pd_bytes_starts(name, "GLIBC") || pd_bytes_starts(name, "CXXABI_") ||
	       pd_bytes_starts(name, "GCC_");
}

/* The word that the file stores at `address`, or 0. Both machines are little-endian. */
static uint64_t stored_pointer(const struct pd_elf *elf, uint64_t address)
{
	const struct pd_bytes data = pd_data_at(elf, address);
	const size_t size = elf->is_32 ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t pointer = 0;
	if (data.size >= size && !elf->big_endian)
		memcpy(&pointer, data.data, size);
	return le64toh(pointer);
}

/* Any other pointer is a variable, which the program may change. */
static bool is_constant(const struct pd_elf *elf, uint64_t address)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	return pd_is_in_got(elf, address) ||
	       (section && pd_bytes_is(pd_bytes_of(section->name), ".data.rel.ro"));
}

/* A slot for a function that cannot be interposed has its address, and no name. */
static struct pd_callee callee_in_slot(const struct pd_linkage *linkage, uint64_t slot,
				       enum pd_call_route route)
{
	const struct pd_callee open = { .route =
						route == PD_ROUTE_GOT ? PD_ROUTE_INDIRECT : route };
	if (!slot || !is_constant(linkage->elf, slot))
		return open;
	const struct pd_reference *reference = pd_reference_in(linkage, slot, 1);
	if (reference && reference->is_ifunc)
		return (struct pd_callee){ .route = PD_ROUTE_IFUNC };
	if (reference && reference->name[0])
		return (struct pd_callee){ route, pd_bytes_of(reference->name),
					   reference->is_defined
						   ? symbol_starting_at(linkage->symbols,
									reference->address)
						   : NULL,
					   is_runtime_version(reference->version) };
	const struct pd_symbol *symbol = symbol_starting_at(
		linkage->symbols,
		pd_loaded_pointer(&linkage->references, slot, stored_pointer(linkage->elf, slot)));
	return symbol ? (struct pd_callee){ route, symbol->name, symbol, false } : open;
}

static uint64_t slot_of_plt_stub(const struct pd_linkage *linkage, uint64_t address)
{
	const struct pd_code stub =
		pd_code_in(&linkage->arch, linkage->elf, address, PD_MAX_STUB_BYTES);
	if (!pd_arch_is_x86(stub.arch))
		return pd_aarch64_stub_jump(stub.bytes, address).got_slot;
	pd_code_each(instruction, stub) {
		if (instruction.kind != PD_INSN_OTHER)
			return pointer_of_branch(linkage, instruction);
	}
	return 0;
}

static struct pd_callee imported_callee(const struct pd_linkage *linkage,
					struct pd_instruction call)
{
	const struct pd_reference *reference = pd_reference_in(linkage, call.address, call.size);
	const struct pd_bytes name = pd_bytes_of(reference ? reference->name : "");
	return is_indirect_thunk(name) ? (struct pd_callee){ .route = PD_ROUTE_THUNK }
				       : (struct pd_callee){ .route = PD_ROUTE_PLT, .name = name };
}

struct pd_callee pd_callee_of_plt_stub(const struct pd_linkage *linkage, uint64_t address)
{
	return callee_in_slot(linkage, slot_of_plt_stub(linkage, address), PD_ROUTE_PLT);
}

struct pd_callee pd_callee_of(const struct pd_linkage *linkage, struct pd_instruction call)
{
	if (!pd_has_target(call.kind))
		return callee_in_slot(linkage, pointer_of_branch(linkage, call), PD_ROUTE_GOT);
	if (call.target == PD_UNLINKED)
		return imported_callee(linkage, call);
	uint64_t address = call.target;
	for (int veneers = 0; veneers <= PD_MAX_VENEERS; veneers++) {
		if (pd_is_plt_section(pd_elf_section_at(linkage->elf, address)))
			return pd_callee_of_plt_stub(linkage, address);
		const struct pd_symbol *symbol = symbol_starting_at(linkage->symbols, address);
		const struct pd_bytes name = symbol ? symbol->name : (struct pd_bytes){ 0 };
		/* Linux has one symbol for all its thunks, and mere labels for each. */
		const struct pd_symbol *around =
			symbol ? symbol : pd_symbol_at(linkage->symbols, address);
		if (around && is_indirect_thunk(around->name))
			return (struct pd_callee){ .route = PD_ROUTE_THUNK };
		if (pd_arch_is_x86(&linkage->arch) || !is_veneer(name))
			return (struct pd_callee){ veneers ? PD_ROUTE_VENEER : PD_ROUTE_DIRECT,
						   name, symbol, false };
		address = pd_aarch64_stub_jump(pd_code_at(linkage->elf, address), address).target;
	}
	return (struct pd_callee){ .route = PD_ROUTE_VENEER };
}

/* Whether x86 bytes could be a jump through a fixed pointer, or to outside the code. */
static bool may_leave_x86(struct pd_bytes code, size_t at)
{
	const uint8_t opcode = code.data[at], next = at + 1 < code.size ? code.data[at + 1] : 0;
	if (opcode == 0xeb || (opcode & 0xf0) == 0x70) /* jmp or jcc, by one byte */
		return at + 2 + (size_t)(int8_t)next >= code.size;
	const size_t size = opcode == 0xe9 ? 5 : opcode == 0x0f && (next & 0xf0) == 0x80 ? 6 : 0;
	if (!size || at + size > code.size)
		return opcode == 0xff && next == 0x25;
	uint32_t distance;
	memcpy(&distance, code.data + at + size - sizeof(distance), sizeof(distance));
	return at + size + (size_t)(int32_t)le32toh(distance) >= code.size;
}

/* On AArch64, only `b` reaches far enough for a tail call. */
static bool may_leave_aarch64(struct pd_bytes code, size_t at)
{
	return !(at % 4) && at + 4 <= code.size && (code.data[at + 3] & 0xfc) == 0x14;
}

/* The value in `functions` of the function that a jump leaves the code to, or NULL. */
static uint32_t *tail_callee(const struct pd_linkage *linkage, struct pd_code code,
			     struct pd_instruction jump, struct pd_u64map *functions)
{
	if (!pd_is_jump(jump.kind) || jump.target - code.address < code.bytes.size)
		return NULL;
	const struct pd_callee callee = pd_callee_of(linkage, jump);
	if (!callee.name.size || callee.is_in_runtime || !functions->count)
		return NULL;
	struct pd_u64map_slot *slot = pd_u64map_find(
		functions, callee.symbol ? callee.symbol->address : pd_guid(callee.name));
	return slot->used ? &slot->value : NULL;
}

/*
 * Decoding all of a large binary would be slow. So each place whose bytes could be such a jump is
 * tried first, without knowing whether an instruction starts there.
 */
static bool may_have_tail_callee(const struct pd_linkage *linkage, struct pd_code code,
				 struct pd_u64map *functions)
{
	const bool is_x86 = pd_arch_is_x86(code.arch);
	for (size_t at = 0; at < code.bytes.size; at++) {
		if ((is_x86 ? may_leave_x86(code.bytes, at) : may_leave_aarch64(code.bytes, at)) &&
		    tail_callee(linkage, code, pd_code_decode(code, code.address + at), functions))
			return true;
	}
	return false;
}

void pd_mark_tail_callees(const struct pd_linkage *linkage, struct pd_code code,
			  struct pd_u64map *functions)
{
	/* The bytes of an object's jumps do not show where they lead. */
	if (!linkage->elf->is_object && !may_have_tail_callee(linkage, code, functions))
		return;
	pd_code_each(instruction, code) {
		uint32_t *is_jumped_to = tail_callee(linkage, code, instruction, functions);
		if (is_jumped_to)
			*is_jumped_to = 1;
	}
}

void pd_mark_all_tail_callees(const struct pd_linkage *linkage, struct pd_u64map *functions)
{
	uint64_t end = 0;
	pd_vec_each(start, &linkage->symbols->by_address) {
		const struct pd_symbol *symbol = &linkage->symbols->list.items[start->index];
		if (symbol->address < end || pd_is_stub_name(symbol->name))
			continue;
		end = symbol->address + symbol->size;
		pd_mark_tail_callees(
			linkage,
			pd_code_in(&linkage->arch, linkage->elf, symbol->address, symbol->size),
			functions);
	}
}
