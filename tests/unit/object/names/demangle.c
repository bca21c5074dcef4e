#include "object/names/demangle.h"
#include "unit/unit.h"

__attribute__((noinline, no_sanitize("address"))) static void clear_stack(void)
{
	volatile uint64_t stack[4096];
	for (size_t i = 0; i < PD_COUNT(stack); i++)
		stack[i] = 0;
}

// template <bool B, enable_if<T<B>::v(), bool>::type = true> void f(), as clang 18 mangles it.
PD_TEST(a_dependent_name_is_read_whatever_the_stack_holds)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	clear_stack();
	pd_demangle(BYTES("_Z1fILb1ETnNSt9enable_ifIXclsr1TIXT_EEE1vEEbE4typeELb1EEvv"), &sink);
	assert_wrote(&sink, "void f<true, true>()");
}
END_TEST
