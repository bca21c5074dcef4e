/* A stack machine that dispatches with computed gotos. */
#include "service.h"

/* It is exported, so the library itself calls it through the PLT. */
__attribute__((noinline)) uint32_t script_mix(uint32_t a, uint32_t b)
{
	a = (a ^ b) * 0x9e3779b1u;
	if (b & 1)
		a = (a ^ a >> 13) * 0x85ebca6bu + b;
	return a ^ a >> 16;
}

#define NEXT goto *handlers[(operand = next->operand, next++->opcode)]
#define BINARY(result)                               \
	do {                                         \
		const uint32_t b = *top--, a = *top; \
		*top = (result);                     \
		NEXT;                                \
	} while (0)

uint32_t script_run(const struct operation *code, const struct record *record, host_function *host)
{
	static const void *const handlers[] = {
		&&push,	 &&load, &&store, &&add,  &&subtract, &&multiply, &&exclusive_or,
		&&shift, &&mask, &&mix,	  &&call, &&jump,     &&jump_if,  &&done,
	};
	uint32_t stack[16], *top = stack, variables[4] = { record->key }, operand;
	const struct operation *next = code;
	NEXT;
push:
	*++top = operand;
	NEXT;
load:
	*++top = variables[operand];
	NEXT;
store:
	variables[operand] = *top--;
	NEXT;
add:
	BINARY(a + b);
subtract:
	BINARY(a - b);
multiply:
	BINARY(a * b);
exclusive_or:
	BINARY(a ^ b);
shift:
	BINARY(a >> b);
mask:
	BINARY(a & b);
mix:
	BINARY(script_mix(a, b));
call:
	*top = host(record, *top);
	NEXT;
jump:
	next = code + operand;
	NEXT;
jump_if:
	if (*top--)
		next = code + operand;
	NEXT;
done:
	return *top;
}
