#include "unit/pgo/estimate/programs.h"

static int name_block(const struct pd_flow_graph *graph, uint32_t number, char *text)
{
	if (number == PD_OUTSIDE)
		return 0;
	const struct pd_flow_block *block = &graph->blocks.items[number];
	return block->size
		       ? sprintf(text, "%x",
				 (unsigned)(graph->instructions.items[block->first].address - CODE))
		       : sprintf(text, "T");
}

/* Blocks go by their offsets, a table by T, and the outside by nothing. ? marks an entry other than
 * the first. */
static void assert_edges(uint16_t machine, struct pd_bytes code, struct pd_bytes data,
			 const char *expected)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_code(&graph, machine, CODE, code, data);
	char text[512], *end = text;
	pd_vec_each(edge, &graph.edges) {
		end += name_block(&graph, edge->from, end);
		*end++ = edge->from == PD_OUTSIDE && edge != graph.edges.items ? '?' : '>';
		end += name_block(&graph, edge->to, end);
		*end++ = ' ';
	}
	end[-1] = '\0';
	ck_assert_str_eq(text, expected);
}

static struct pd_bytes words(const uint32_t *code, size_t size, uint8_t *bytes)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(code[i / 4] >> i % 4 * 8);
	return (struct pd_bytes){ bytes, size };
}

#define WORDS(...)                                                                    \
	words((const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }), \
	      (uint8_t[128]){ 0 })

PD_TEST(x86_branches_loops_and_tail_calls)
{
	assert_edges(EM_X86_64,
		     BYTES("\x85\xff"		    /* 0: test %edi, %edi */
			   "\x74\x0a"		    /* 2: je e */
			   "\xe8\x00\x01\x00\x00"   /* 4: call */
			   "\xff\xcb"		    /* 9: dec %ebx */
			   "\x75\xf7"		    /* b: jne 4 */
			   "\xc3"		    /* d: ret */
			   "\xe9\x00\x01\x00\x00"), /* e: jmp elsewhere */
		     BYTES(""), ">0 0>e 0>4 4>4 4>d d> e>");
}

PD_TEST(padding_has_no_edges_but_a_landing_pad_is_entered)
{
	assert_edges(EM_X86_64, BYTES("\xeb\x04\x66\x90\x89\xc3\xc3"), BYTES(""),
		     ">0 0>6 4>6 6> ?4");
}

PD_TEST(an_endless_loop_gets_a_way_out)
{
	assert_edges(EM_X86_64, BYTES("\x31\xc0\xff\xc0\xeb\xfc"), BYTES(""), ">0 0>2 2>2 2>");
}

PD_TEST(x86_absolute_table_ends_at_an_entry_of_other_code)
{
	assert_edges(EM_X86_64,
		     BYTES("\xff\x24\xfd\x00\x80\x00\x00" /* jmp *0x8000(,%rdi,8) */
			   "\xff\xc0\xff\xc0\xc3"),	  /* 7: inc; 9: inc; ret */
		     BYTES("\x09\x10\0\0\0\0\0\0"
			   "\x0c\x10\0\0\0\0\0\0" /* a case that cannot happen */
			   "\x07\x10\0\0\0\0\0\0"
			   "\x09\x10\0\0\0\0\0\0"
			   "\x00\x20\0\0\0\0\0\0"
			   "\x0b\x10\0\0\0\0\0\0"),
		     ">0 0>T 7>9 9> T>9 T>7");
}

static const char relative_switch[] = "\x48\x8d\x0d\xf9\x6f\x00\x00" /* lea 0x8000(%rip), %rcx */
				      "\x48\x63\x04\xb9"     /* movslq (%rcx,%rdi,4), %rax */
				      "\x48\x01\xc8\xff\xe0" /* add %rcx, %rax; jmp *%rax */
				      "\xc3\xc3";

PD_TEST(x86_relative_table)
{
	assert_edges(EM_X86_64, BYTES(relative_switch), BYTES("\x10\x90\xff\xff\x11\x90\xff\xff"),
		     ">0 0>T 10> 11> T>10 T>11");
}

PD_TEST(an_unreadable_table_leads_to_what_nothing_else_does)
{
	assert_edges(EM_X86_64, BYTES(relative_switch), BYTES("\x10\x90"),
		     ">0 0>T 0> 10> 11> T>10 T>11");
}

PD_TEST(labels_kept_in_the_bytecode_are_guessed)
{
	/* jmp *(%rdi); nop; 3: inc %eax; jmp *(%rdi); 7: ret */
	assert_edges(EM_X86_64, BYTES("\xff\x27\x90\xff\xc0\xff\x27\xc3"), BYTES(""),
		     ">0 0>T 0> 3>T 3> 7> T>3 T>7");
	/* br x1; add w0, w0, #1; br x1; ret */
	assert_edges(EM_AARCH64, WORDS(0xd61f0020, 0x11000400, 0xd61f0020, 0xd65f03c0), BYTES(""),
		     ">0 0>T 0> 4>T 4> c> T>4 T>c");
}

PD_TEST(a_tail_call_does_not_lead_to_a_landing_pad)
{
	/* push %rbx; pop %rbx; jmp *%rax; 4: ret */
	assert_edges(EM_X86_64, BYTES("\x53\x5b\xff\xe0\xc3"), BYTES(""), ">0 0> 4> ?4");
}

/* call 1f; 1: pop %ebx; add $0x7ffb, %ebx, which makes 0x9000 */
#define FIND_GOT "\xe8\0\0\0\0\x5b\x81\xc3\xfb\x7f\0\0"

PD_TEST(i386_tables_count_from_the_got)
{
	/* mov -0x1000(%ebx,%eax,4), %eax; add %ebx, %eax; jmp *%eax; ret; ret */
	assert_edges(EM_386, BYTES(FIND_GOT "\x8b\x84\x83\0\xf0\xff\xff\x01\xd8\xff\xe0\xc3\xc3"),
		     BYTES("\x18\x80\xff\xff\x17\x80\xff\xff"), ">0 0>T 17> 18> T>18 T>17");
	/* add -0x1000(%ebx,%eax,4), %ebx; jmp *%ebx; ret; ret */
	assert_edges(EM_386, BYTES(FIND_GOT "\x03\x9c\x83\0\xf0\xff\xff\xff\xe3\xc3\xc3"),
		     BYTES("\x16\x80\xff\xff\x15\x80\xff\xff"), ">0 0>T 15> 16> T>16 T>15");
	/* A computed goto: jmp *-0x1000(%ebx,%eax,4); ret; ret */
	assert_edges(EM_386, BYTES(FIND_GOT "\xff\xa4\x83\0\xf0\xff\xff\xc3\xc3"),
		     BYTES("\x14\x10\0\0\x13\x10\0\0"), ">0 0>T 13> 14> T>14 T>13");
}

PD_TEST(finding_the_got_is_no_epilogue)
{
	assert_edges(EM_386, BYTES(FIND_GOT "\xff\xe0\xc3"), BYTES(""), ">0 0>T 0> e> T>e");
}

PD_TEST(aarch64_computed_goto_has_pointers_and_no_bound)
{
	assert_edges(EM_AARCH64,
		     WORDS(0x7100041f,	/* 0: cmp w0, #1 */
			   0x540000c8,	/* 4: b.hi 1c */
			   0xf0000029,	/* 8: adrp x9, 0x8000 */
			   0xf8607928,	/* c: ldr x8, [x9, x0, lsl #3] */
			   0x8b010120,	/* 10: add x0, x9, x1 */
			   0xd61f0100,	/* 14: br x8 */
			   0x11000400,	/* 18: add w0, w0, #1 */
			   0xd65f03c0), /* 1c: ret */
		     BYTES("\x18\x10\0\0\0\0\0\0\x18\x10\0\0\0\0\0\0\x1c\x10\0\0\0\0\0\0"),
		     ">0 0>1c 0>8 8>T 18>1c 1c> T>18 T>1c");
}

PD_TEST(jumps_through_one_table_share_it)
{
	assert_edges(EM_X86_64,
		     BYTES("\xff\x24\xfd\x00\x80\x00\x00\xff\x24\xfd\x00\x80\x00\x00\xc3"),
		     BYTES("\x07\x10\0\0\0\0\0\0\x0e\x10\0\0\0\0\0\0"), ">0 0>T 7>T e> T>7 T>e");
}

PD_TEST(aarch64_table_ends_at_its_bound)
{
	assert_edges(EM_AARCH64,
		     WORDS(0x71000408,	/* 0: subs w8, w0, #1 */
			   0x54000128,	/* 4: b.hi 28 */
			   0xf0000029,	/* 8: adrp x9, 0x8000 */
			   0x91000529,	/* c: add x9, x9, #1 */
			   0x1000008a,	/* 10: adr x10, 20 */
			   0x3860692b,	/* 14: ldrb w11, [x9, x0] */
			   0x8b0b094a,	/* 18: add x10, x10, x11, lsl #2 */
			   0xd61f0140,	/* 1c: br x10 */
			   0x94000100,	/* 20: bl */
			   0x11000400,	/* 24: add w0, w0, #1 */
			   0xd65f03c0), /* 28: ret */
		     BYTES("\x02\x01\x00\x02"), ">0 0>28 0>8 8>T 20>24 24>28 28> T>24 T>20");
}

PD_TEST(aarch64_table_of_gcc_has_signed_entries)
{
	assert_edges(EM_AARCH64,
		     WORDS(0xf0000021,	/* 0: adrp x1, 0x8000 */
			   0x38604820,	/* 4: ldrb w0, [x1, w0, uxtw] */
			   0x10000081,	/* 8: adr x1, 18 */
			   0x8b208820,	/* c: add x0, x1, w0, sxtb #2 */
			   0xd61f0000,	/* 10: br x0 */
			   0xd65f03c0,	/* 14: ret */
			   0xd65f03c0), /* 18: ret */
		     BYTES("\xff\x00"), ">0 0>T 14> 18> T>14 T>18");
}

static void assert_frames(uint16_t machine, struct pd_bytes code, const char *expected)
{
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_code(&graph, machine, CODE, code, BYTES(""));
	char text[32] = "";
	for (size_t i = 0; i < graph.instructions.count; i++)
		text[i] = graph.instructions.items[i].has_frame ? 'F' : '-';
	ck_assert_str_eq(text, expected);
}

PD_TEST(a_frame_follows_the_edges)
{
	/* je last; push %rbp; mov %rsp, %rbp; call *%rax; pop %rbp; ret; ret */
	assert_frames(EM_X86_64, BYTES("\x74\x08\x55\x48\x89\xe5\xff\xd0\x5d\xc3\xc3"), "---FF--");
	/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
	assert_frames(EM_AARCH64, WORDS(0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0),
		      "--FF-");
}

/* One letter for each instruction: nop, load, push or pop, trap, or a dash for any other. */
static void assert_work(uint16_t machine, struct pd_bytes code, const char *expected)
{
	static const char letters[] = { [PD_WORK_OTHER] = '-',
					[PD_WORK_NOP] = 'n',
					[PD_WORK_LOAD] = 'l',
					[PD_WORK_PUSH_POP] = 'p',
					[PD_WORK_TRAP] = 't' };
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	add_code(&graph, machine, CODE, code, BYTES(""));
	char text[32] = "";
	for (size_t i = 0; i < graph.instructions.count; i++)
		text[i] = letters[graph.instructions.items[i].work];
	ck_assert_str_eq(text, expected);
}

PD_TEST(instructions_are_classed_by_their_work)
{
	assert_work(EM_X86_64,
		    BYTES("\x48\x8d\x04\x37"	 /* lea (%rdi,%rsi), %rax */
			  "\x0f\x1f\x00\x03\x07" /* nopl (%rax); add (%rdi), %eax */
			  "\x8b\x04\x24\x89\x07" /* mov (%rsp), %eax; mov %eax, (%rdi) */
			  "\x8b\x04\x3c\x53"	 /* mov (%rsp,%rdi), %eax; push %rbx */
			  "\xff\x10\x0f\x0b"),	 /* call *(%rax); ud2 */
		    "-nl--lp-t");
	assert_work(EM_AARCH64,
		    WORDS(0x8b010000, 0xd503201f, 0xb9800020,  /* add; nop; ldrsw */
			  0xf94007e0, 0xf9000020, 0xf9400020,  /* ldr at sp; str; ldr */
			  0xa90153f3, 0xd63f0000, 0xd4200020), /* stp at sp; blr; brk */
		    "-nl--lp-t");
}
