/* Function names as short as people say them: Table::get for _ZN5TableIiE3getEc. */
#pragma once
#include "base/sink.h"

/**
 * Appends the name, demangled, without its return type, parameters, template arguments, ABI tags,
 * anonymous namespaces and unique suffixes. Other suffixes, such as .cold, stay. The name may be
 * demangled already.
 */
void pd_short_name(struct pd_bytes name, struct pd_sink *memory);

/** The last component of a short name, without its classes and namespaces: "get" for Table::get. */
struct pd_bytes pd_plain_name(struct pd_bytes short_name);
