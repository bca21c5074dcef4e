/* C++ and Rust linkage names, made readable. */
#pragma once
#include "base/sink.h"

/** Appends the name as c++filt shows it or, if it cannot be demangled, as it is. */
void pd_demangle(struct pd_bytes name, struct pd_sink *memory);

/** Appends the name as people type it: no parameters, and no suffix such as .__uniq.N. */
void pd_demangle_short(struct pd_bytes name, struct pd_sink *memory);
