/* Finds, for each symbol of BOLT's input, the same symbol in its output. Private to this folder. */
#pragma once
#include "object/elf/symbols.h"

/** Sets *ret to whether BOLT can have made the code of `after` from that of `before`. */
typedef struct pd_error *pd_code_test(void *context, const struct pd_symbol *before,
				      const struct pd_symbol *after, bool *ret);

/**
 * Fills in `counterparts`, which starts as a NULL for each symbol of `before`, with the symbols of
 * `after` that are certain.
 */
PD_MUST_USE struct pd_error *pd_pair_symbols(const struct pd_symbols *before,
					     const struct pd_symbols *after, pd_code_test *test,
					     void *context, const struct pd_symbol **counterparts);
