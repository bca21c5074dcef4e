/* Growable arrays. Zero-initialised is empty. Macro arguments are evaluated more than once. */
#pragma once
#include "base/macros.h"

#define PD_VEC(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/** Frees a local vector at the end of the scope: `PD_FREE_VEC PD_VEC(int) list = { 0 };` */
#define PD_FREE_VEC PD_FREE

/** Makes room for `extra` more items. False when memory runs out, with the vector intact. */
#define pd_vec_reserve(vec, extra)                                           \
	(pd_likely((vec)->capacity - (vec)->count >= (size_t)(extra)) ||     \
	 pd_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), \
		     sizeof(*(vec)->items)))

/** Appends a value, which may be a compound literal. False when memory runs out. */
#define pd_vec_push(vec, ...)                                                         \
	(pd_vec_reserve(vec, 1)                                                       \
		 ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true) \
		 : false)

#define pd_vec_last(vec) (&(vec)->items[(vec)->count - 1])

/** Declares `item`, a pointer to each element in turn. */
#define pd_vec_each(item, vec)                               \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define pd_vec_sort(vec, compare)                                                             \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) \
			  : (void)0)

#define pd_vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/** The slow path of pd_vec_reserve. `items` is the address of the vector's pointer. */
PD_MUST_USE bool pd_vec_grow(void *items, size_t *capacity, size_t count, size_t extra,
			     size_t item_size);

/**
 * Like calloc, but a count of 0 does not give NULL. A large array asks for huge pages, because the
 * page faults of small ones cost more than filling a table of millions.
 */
void *pd_alloc_array(size_t count, size_t item_size);
