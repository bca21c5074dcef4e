#!/bin/bash
# A stand-in for Linux, with each kind of code that the kernel patches, and a module for it.
#   vmlinux   linked at 0xffffffff81000000
#   spin.ko   the module, which has two sections of code, and one of .init between them
#   booted    both as a program that can run: the kernel at 0x1000000, the module at 0x1008000
#   lines     a program with DWARF and no probes
# The places to patch are labelled site_*, and a static key's target target_*. Each function says
# how often it is entered.
source "$(dirname "$0")/lib.sh"
need "$LLD"

cat >patch.h <<'END'
#define noinline __attribute__((noinline))
extern volatile int sum;

#define IF_KEY(name, on)                                                                       \
	asm goto("site_" #name ": .byte 0x0f, 0x1f, 0x44, 0, 0\n"                              \
		 ".pushsection __jump_table, \"a\"\n"                                          \
		 ".long site_" #name " - ., %l0 - .; .quad sum - .\n"                          \
		 ".popsection\n"                                                               \
		 ".set target_" #name ", %l0" :::: on)

/* Eight bytes that become a call of `callee` and a jump over the rest. */
#define ALTERNATIVE(name, callee)                                                              \
	asm volatile("site_" #name ": movq $0, %%rax; nop\n"                                   \
		     ".pushsection .altinstr_replacement, \"ax\"\n"                            \
		     "1: call " #callee "\n"                                                   \
		     ".section .altinstructions, \"a\"\n"                                      \
		     ".long site_" #name " - ., 1b - ., 0; .byte 8, 5\n"                       \
		     ".popsection" ::: "rax", "memory")
END
cat >kernel.c <<'END'
#include "patch.h"
volatile int sum;
void __SCT__tick(void);
__attribute__((weak)) void spin(void);
void (*volatile module_entry)(void) = spin;

noinline void pipe_write(void) { sum += 1; }  /* 300 */
noinline void pipe_read(void) { sum += 2; }   /* 100 */
noinline void tick(void) { sum += 3; }        /* 400, if the static call leads here */
__attribute__((patchable_function_entry(16, 16)))
noinline void traced(void) { sum += 4; }      /* 400, if the key is on */
noinline void clear_fast(void) { sum += 5; }  /* 400, with the alternative */
noinline void exported(void) { sum += 6; }    /* 320 */
noinline void no_tick(void) { sum += 7; }
void (*volatile operations[])(void) = { pipe_read, pipe_write, pipe_write, pipe_write };

noinline void vfs(int turn) /* 400 */
{
	operations[turn % 4]();
	__SCT__tick();
	ALTERNATIVE(clear, clear_fast);
	IF_KEY(trace, on);
	sum++;
	return;
on:
	traced();
	sum--;
}

void start_kernel(void)
{
	for (int turn = 0; turn < 400; turn++)
		vfs(turn);
	module_entry();
	for (int turn = 0; turn < 100; turn++)
		sum++;
	asm volatile("syscall" :: "a"(60), "D"(0));
}
END
cat >thunks.s <<'END'
	.macro	code name
	.globl	\name
\name:
	.endm
	code	__x86_indirect_thunk_array
	code	__x86_indirect_thunk_r11
	call	1f
	int3
1:	mov	%r11, (%rsp)
	ret
	.size	__x86_indirect_thunk_array, . - __x86_indirect_thunk_array
	code	__x86_return_thunk
	ret
	.size	__x86_return_thunk, 1
	code	__fentry__
	ret
	.size	__fentry__, 1
	code	__SCT__tick
	jmp	no_tick
	.size	__SCT__tick, . - __SCT__tick
END
cat >spin.c <<'END'
#include "patch.h"
void exported(void);

static noinline void seldom(void) { sum ^= 1; } /* 20 */
__attribute__((section(".init.text"))) void start(void) { sum = 0; }
__attribute__((section(".text.hot"), aligned(256))) noinline void often(void) { sum *= 3; } /* 300 */
static void (*volatile module_hook)(void) = exported;
static noinline void keyed(void) { sum ^= 2; } /* 320, if the key is on */

void spin(void)
{
	for (int turn = 0; turn < 320; turn++) {
		if (turn % 16)
			often();
		else
			seldom();
		module_hook();
		IF_KEY(module, on);
		continue;
on:
		keyed();
	}
}

__attribute__((section(".modinfo"), used)) static const char name[] = "name=spin_it";
__attribute__((section(".gnu.linkonce.this_module"))) char __this_module[64] = "spin_it";
END
cat >link.lds <<'END'
SECTIONS {
	. = BASE;
	.text : { _text = .; kernel.o(.text*) thunks.o(.text) }
	.altinstr_replacement : { *(.altinstr_replacement) }
	. = BASE + 0x8000;
	.module : { spin.o(.text) spin.o(.text.hot) }
	. = BASE + 0xc000;
	.init.text : { *(.init.text) }
	. = BASE + 0x10000;
	.rodata : { *(.rodata*) __start___jump_table = .; *(__jump_table) __stop___jump_table = .; }
}
END

clang -O2 -g "$P" "$PLAIN_NAMES" -fno-pic -mcmodel=kernel -mno-red-zone -fno-omit-frame-pointer \
	-fno-unroll-loops -fno-asynchronous-unwind-tables -mretpoline-external-thunk \
	-mindirect-branch-cs-prefix -mfunction-return=thunk-extern -pg -mfentry -c kernel.c spin.c
clang -c thunks.s
# The kernel's objtool names the padding before each function.
traced=$(llvm-nm kernel.o | awk '$3 == "traced" { print $1 }')
llvm-objcopy --add-symbol "__pfx_traced=.text:$((0x$traced - 16)),function" kernel.o
"$LLD" --build-id -e start_kernel --defsym BASE=0xffffffff81000000 -T link.lds kernel.o thunks.o -o vmlinux
"$LLD" --build-id -r spin.o -o spin.ko
"$LLD" -e start_kernel --defsym BASE=0x1000000 -T link.lds kernel.o thunks.o spin.o -o booted

cat >lines.c <<'END'
volatile int sum;
int main(void)
{
	for (int turn = 0; turn < 1000; turn++)
		if (turn % 10 == 0)
			sum++;
}
END
clang -O0 -g -no-pie lines.c -o lines
