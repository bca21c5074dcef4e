/* Which of perf's event names count the same thing, so that their samples may be summed. */
#pragma once
#include "base/bytes.h"

/** The name without modifiers, and without the kind of core: cpu_atom/cycles/pp gives cycles. */
struct pd_bytes pd_event_kind(struct pd_bytes name);
