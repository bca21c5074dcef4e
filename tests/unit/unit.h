#pragma once
#include <check.h>

void pd_test_register(const char *file, const TTest *test);

/** Defines a Check test and adds it to the suite named after its file, such as "codec/desc". */
#define PD_TEST(name)                                                  \
	static const TTest *name;                                      \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		pd_test_register(__FILE__, name);                      \
	}                                                              \
	START_TEST(name)
