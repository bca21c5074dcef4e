/* Comparing paths as text, a whole component at a time. */
#pragma once
#include "base/bytes.h"

/**
 * The length of the directories with which both paths start, without the last slash: 4 for
 * /src/lib/a.c and /src/build, and 0 if they share only the root.
 */
size_t pd_shared_directories(struct pd_bytes a, struct pd_bytes b);

/** How many components the two paths end in alike: 2 for old/bin/app and new/bin/app. */
size_t pd_shared_last_components(struct pd_bytes a, struct pd_bytes b);
