/* Names of functions as short as people say them. */
#pragma once
#include "object/names/suffixes.h"

#define pd_put_without_unique_suffixes pd_put_stable_name

/**
 * Appends the name, demangled, without its return type, parameters, template arguments, ABI tags,
 * anonymous namespaces and unique suffixes. Other suffixes, such as .cold, stay. The name may be
 * demangled already.
 */
void pd_short_name(struct pd_bytes name, struct pd_sink *memory);

/** Of a short name, the function's own: what follows its classes and namespaces. */
struct pd_bytes pd_plain_name(struct pd_bytes short_name);
