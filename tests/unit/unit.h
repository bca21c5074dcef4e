#pragma once
#include <check.h>

#include "base/cursor.h"
#include "base/sink.h"

void pd_test_register(const char *file, const TTest *test);

/** Defines a Check test and adds it to the suite named after its file, such as "base/cursor". */
#define PD_TEST(name)                                                  \
	static const TTest *name;                                      \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		pd_test_register(__FILE__, name);                      \
	}                                                              \
	START_TEST(name)

/** A string literal's bytes, NULs included. */
#define BYTES(literal) ((struct pd_bytes){ (const uint8_t *)(literal), sizeof(literal) - 1 })

static inline struct pd_section section_of(struct pd_bytes bytes)
{
	return (struct pd_section){
		.path = "f", .name = ".s", .data = bytes.data, .size = bytes.size
	};
}

#define assert_ok(call)                                                               \
	do {                                                                          \
		PD_AUTO(pd_error) *error_ = (call);                                   \
		ck_assert_msg(!error_, "%s", error_ ? pd_error_message(error_) : ""); \
	} while (0)

#define assert_fails(call, words)                                            \
	do {                                                                 \
		PD_AUTO(pd_error) *error_ = (call);                          \
		ck_assert_ptr_nonnull(error_);                               \
		ck_assert_msg(strstr(pd_error_message(error_), words), "%s", \
			      pd_error_message(error_));                     \
	} while (0)

/** Checks what a memory sink holds, and empties it. */
#define assert_wrote(sink, expected)                                    \
	do {                                                            \
		pd_put_char(sink, '\0');                                \
		ck_assert_str_eq((const char *)(sink)->data, expected); \
		(sink)->size = 0;                                       \
	} while (0)

/** A seeded generator, the same on every machine. */
static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state ^ *state >> 31;
}
