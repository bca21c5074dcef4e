#include "object/code/calls.h"
#include "unit/object/code/image.h"
#include "unit/unit.h"

#define PLT 0x1000
#define TEXT 0x2000
#define GOT 0x3000
#define DATA 0x4000

/* `own` and `puts` each have a GOT slot, and a variable holds the address of `own`. */
struct program {
	struct image image;
	struct pd_symbol list[2];
	struct pd_keyed by_address[2];
	struct pd_reference references[3];
	struct pd_symbols symbols;
	struct pd_linkage linkage;
};

/* `text` starts with `own`, of 4 bytes, and a stub of 4 bytes that is called `stub_name`. */
static void link_program(struct program *program, uint16_t machine, struct pd_bytes plt,
			 struct pd_bytes text, const char *stub_name)
{
	*program = (struct program){
		.list = { { .address = TEXT, .size = 4, .name = BYTES("own") },
			  { .address = TEXT + 4, .size = 4, .name = pd_bytes_of(stub_name) } },
		.by_address = { { TEXT, 0 }, { TEXT + 4, 1 } },
		.references = { { GOT, "own", TEXT, 0, true },
				{ GOT + 8, "puts", 0, 0, false },
				{ DATA, "own", TEXT, 0, true } },
		.symbols = { .list = { program->list, 2, 2 },
			     .by_address = { program->by_address, 2, 2 } },
		.linkage = { .elf = &program->image.elf,
			     .symbols = &program->symbols,
			     .references = { program->references, 3, 3 } },
	};
	add_section(&program->image, ".plt", SHF_EXECINSTR, PLT, plt);
	add_section(&program->image, ".text", SHF_EXECINSTR, TEXT, text);
	add_section(&program->image, ".got.plt", 0, GOT, BYTES("0123456789abcdef"));
	add_section(&program->image, ".data", 0, DATA, BYTES("01234567"));
	ck_assert(pd_arch_init(&program->linkage.arch, machine));
}

static void check(const struct program *program, uint64_t address, enum pd_call_route route,
		  const char *name)
{
	const struct pd_linkage *linkage = &program->linkage;
	const struct pd_callee callee =
		pd_callee_of(linkage, pd_instruction_at(&linkage->arch, linkage->elf, address));
	ck_assert_int_eq(callee.route, route);
	ck_assert(pd_bytes_is(callee.name, name));
	ck_assert_ptr_eq(callee.symbol, strcmp(name, "own") ? NULL : &program->list[0]);
}

PD_TEST(x86_calls_are_followed_to_their_callees)
{
	struct program program;
	link_program(&program, EM_X86_64,
		     BYTES("\xff\x25\xfa\x1f\0\0"		    /* 1000: jmp *0x3000 */
			   "\xf3\x0f\x1e\xfa\xff\x25\xf8\x1f\0\0"), /* 1006: endbr64; jmp *0x3008 */
		     BYTES("\x90\x90\x90\xc3\x90\x90\xff\xe0"
			   "\xe8\xf3\xff\xff\xff"   /* 2008: call 0x2000 */
			   "\xe8\xf2\xff\xff\xff"   /* 200d: call 0x2004 */
			   "\xe8\xe9\xef\xff\xff"   /* 2012: call 0x1000 */
			   "\xe9\xea\xef\xff\xff"   /* 2017: jmp 0x1006 */
			   "\xff\x15\xe6\x0f\0\0"   /* 201c: call *0x3008 */
			   "\xff\x15\xd8\x1f\0\0"   /* 2022: call *0x4000 */
			   "\xff\xd0"		    /* 2028: call *%rax */
			   "\xe8\xd7\xff\xff\xff"), /* 202a: call 0x2006 */
		     "__x86_indirect_thunk_rax");
	check(&program, 0x2008, PD_ROUTE_DIRECT, "own");
	check(&program, 0x200d, PD_ROUTE_THUNK, "");
	check(&program, 0x2012, PD_ROUTE_PLT, "own");
	check(&program, 0x2017, PD_ROUTE_PLT, "puts");
	check(&program, 0x201c, PD_ROUTE_GOT, "puts");
	check(&program, 0x2022, PD_ROUTE_INDIRECT, "");
	check(&program, 0x2028, PD_ROUTE_INDIRECT, "");
	check(&program, 0x202a, PD_ROUTE_THUNK, "");
}
END_TEST

PD_TEST(aarch64_calls_are_followed_to_their_callees)
{
	struct program program;
	link_program(&program, EM_AARCH64,
		     /* adrp x16, 0x3000; ldr x17, [x16, #8]; add x16, x16, #8; br x17 */
		     BYTES("\x10\0\0\xd0\x11\x06\x40\xf9\x10\x22\0\x91\x20\x02\x1f\xd6"),
		     BYTES("\xc0\x03\x5f\xd6"	/* 2000: ret */
			   "\xff\xff\xff\x17"	/* 2004: b 0x2000 */
			   "\xff\xff\xff\x97"	/* 2008: bl 0x2004 */
			   "\xfd\xfb\xff\x97"), /* 200c: bl 0x1000 */
		     "__AArch64ADRPThunk_own");
	check(&program, 0x2008, PD_ROUTE_VENEER, "own");
	check(&program, 0x200c, PD_ROUTE_PLT, "puts");
}
END_TEST
