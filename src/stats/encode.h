/* The encoder of .llvm_stats. */
#pragma once
#include "base/sink.h"
#include "stats/decode.h"

/** Writes pair->stored or, if its data is NULL, the label or else pair->value. */
void pd_stat_encode(struct pd_sink *sink, const struct pd_stat_pair *pair);
