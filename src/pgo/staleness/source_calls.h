/* The calls in a build's source, as far as its DWARF and its code show them. */
#pragma once
#include "binary/binary.h"
#include "object/dwarf/dwarf.h"

/** `call` is the place in the caller, and `callee` a name as profiles have it. */
typedef struct pd_error *pd_source_call_visitor(void *context, const struct pd_frame *call,
						struct pd_bytes callee);

/**
 * Visits each copy of each call that was inlined and, in a linked file, of each call whose callee
 * the code names. It stops at the first error.
 */
PD_MUST_USE struct pd_error *pd_each_source_call(struct pd_binary *binary,
						 pd_source_call_visitor *visit, void *context);
