/* Small language helpers: branch hints, scope guards, minimum and maximum. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define pd_likely(x) __builtin_expect(!!(x), 1)
#define pd_unlikely(x) __builtin_expect(!!(x), 0)
#define PD_INLINE static inline __attribute__((always_inline))
#define PD_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define PD_MUST_USE __attribute__((warn_unused_result))

#define PD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PD_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for qsort. */
#define PD_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** "No such element", wherever a 32-bit index is expected. */
#define PD_NONE UINT32_MAX

/** Wide enough that no sum of a file's 64-bit counters can overflow. */
typedef unsigned __int128 pd_u128;

/** Sample counts saturate, as LLVM's do. */
static inline void pd_saturating_add(uint64_t *counter, uint64_t count)
{
	if (__builtin_add_overflow(*counter, count, counter))
		*counter = UINT64_MAX;
}

/** `PD_AUTO(t) *p = ...` calls t_destroy(p) at the end of the scope; t needs PD_DEFINE_AUTO. */
#define PD_AUTO(type) __attribute__((cleanup(type##_auto))) struct type
#define PD_DEFINE_AUTO(type)                                  \
	static inline void type##_auto(struct type **pointer) \
	{                                                     \
		if (*pointer)                                 \
			type##_destroy(*pointer);             \
	}

/** `PD_SCOPED(t) v = { 0 }` calls t_deinit(&v) at the end of the scope. */
#define PD_SCOPED(type) __attribute__((cleanup(type##_deinit))) struct type

/** `PD_FREE char *p = malloc(...)` frees p at the end of the scope. */
#define PD_FREE __attribute__((cleanup(pd_free_pointer)))
static inline void pd_free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

/** Hands a guarded pointer over: yields it and leaves NULL behind. */
#define PD_TAKE(pointer)                                \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})
