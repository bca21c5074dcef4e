/* The sections that clang writes for sample-based PGO. */
#pragma once

#define PD_STATS_SECTION ".llvm_stats"
#define PD_PROBE_SECTION ".pseudo_probe"
#define PD_DESC_SECTION ".pseudo_probe_desc"
