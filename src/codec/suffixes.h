/* The suffixes that LLVM's passes append to a function's name after it has read the profile. */
#pragma once
#include "base/bytes.h"

/** The name that profiles use: without the suffixes of ThinLTO, of clones and of coroutines. */
struct pd_bytes pd_profiled_name(struct pd_bytes name);

/** Without the ".llvm.N" of ThinLTO alone: a memory profile tells clones apart. */
struct pd_bytes pd_unpromoted_name(struct pd_bytes name);

/** Whether it is the part of a coroutine that resumes or ends it, whose calls are no entries. */
bool pd_is_coroutine_part(struct pd_bytes name);
