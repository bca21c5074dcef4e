/* What perf's events measure, and which of them count the same thing and so may be summed. */
#pragma once
#include "base/bytes.h"

/** The name without modifiers, and without the kind of core: cpu_atom/cycles/pp gives cycles. */
struct pd_bytes pd_event_kind(struct pd_bytes name);

enum pd_quantity {
	PD_QUANTITY_TIME,	/* which is also assumed of samples that name no event */
	PD_QUANTITY_EXECUTIONS, /* of instructions or branches */
	PD_QUANTITY_OTHER,	/* such as page faults or cache misses */
	PD_QUANTITY_UNKNOWN,
};

enum pd_quantity pd_event_quantity(struct pd_bytes name);

/** Whether its modifiers ask for the address of the very instruction, as in cycles:pp. */
bool pd_event_is_precise(struct pd_bytes name);
