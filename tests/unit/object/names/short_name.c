#include "object/names/short_name.h"

#include "object/names/demangle.h"
#include "unit/unit.h"

PD_TEST(short_names_keep_only_scopes_and_the_name)
{
	static const char *const cases[][3] = {
		{ "main", "main", "main" },
		{ "_ZL4worki.__uniq.123", "work", "work" },
		{ "work.llvm.77.cold", "work.cold", "work.cold" },
		{ "_ZN1a1bIiE1cEv.cold.1", "a::b::c.cold.1", "c.cold.1" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back", "push_back" },
		{ "_ZN12_GLOBAL__N_11fB5cxx11Ev", "f", "f" },
		{ "_ZN1AlsIiEEvT_", "A::operator<<", "operator<<" },
		{ "_ZNK1AclEi", "A::operator()", "operator()" },
		{ "_ZNK1AcvN1n1BEEv", "A::operator n::B", "operator n::B" },
		{ "_ZZ1fiENKUlvE_clEv", "f::{lambda#1}::operator()", "operator()" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "write" },
		{ "a::b<int, c<2> >::d(int) const", "a::b::d", "d" },
	};
	PD_SCOPED(pd_sink) name = { 0 };
	for (size_t i = 0; i < PD_COUNT(cases); i++) {
		pd_short_name(pd_bytes_of(cases[i][0]), &name);
		ck_assert_msg(pd_bytes_is(pd_plain_name(pd_sink_bytes(&name)), cases[i][2]), "%s",
			      cases[i][0]);
		assert_wrote(&name, cases[i][1]);
	}
}
END_TEST

/* template <class T, typename enable<T>::type = 0> void f(T), as clang 18 and later mangle it. */
PD_TEST(typed_template_arguments_are_demangled)
{
	PD_SCOPED(pd_sink) name = { 0 };
	pd_short_name(BYTES("_Z1fIiTnN6enableIT_E4typeELi0EEvS1_"), &name);
	assert_wrote(&name, "f");
}
END_TEST
