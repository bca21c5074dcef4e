/* The suffixes that LLVM appends to a function's name. */
#pragma once
#include "base/bytes.h"

/** The name that profiles use: without the suffixes of ThinLTO, of clones and of coroutines. */
struct pd_bytes pd_profiled_name(struct pd_bytes name);

/** Without the ".llvm.N" of ThinLTO alone: a memory profile tells clones apart. */
struct pd_bytes pd_unpromoted_name(struct pd_bytes name);

/** Whether it is the part of a coroutine that resumes or ends it, whose calls are no entries. */
bool pd_is_coroutine_part(struct pd_bytes name);

/* -funique-internal-linkage-names appends ".__uniq." and a hash of the source file's path. */

struct pd_bytes pd_unique_stem(struct pd_bytes name);
/** Empty if the name has none. What later passes appended is not part of it. */
struct pd_bytes pd_unique_suffix(struct pd_bytes name);
